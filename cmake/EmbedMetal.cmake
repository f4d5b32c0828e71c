# Mends three of SPIRV-Cross's choices in STEM.metal, and writes it as a C string in STEM.inc.
file(READ ${STEM}.metal text)

# It takes min, max and clamp from Metal's fast functions, which promise nothing for infinities.
string(REPLACE "fast::" "" text "${text}")
# Its precise product adds 0, which loses the sign of a product of -0.
string(REPLACE "fma(l, r, T(0))" "fma(l, r, T(-0.0))" text "${text}")
# It takes memory behind an address for the thread's own, where Metal has no atomics.
string(REPLACE "(thread atomic_" "(device atomic_" text "${text}")
file(WRITE ${STEM}.metal "${text}")

string(REPLACE "\"" "\\\"" text "${text}")
string(REPLACE "\n" "\\n" text "${text}")
file(WRITE ${STEM}.inc "\"${text}\"\n")
