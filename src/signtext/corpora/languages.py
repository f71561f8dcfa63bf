"""ISO 639 codes, from what people write in their place."""

# Each line is a language's code, and then its other codes and names.
_WRITTEN = """
ar ara arabic
bg bul bulgarian
bn ben bengali
ca cat catalan català
cs ces cze czech
da dan danish dansk
de deu ger german deutsch
el ell gre greek
en eng english
es spa spanish español
et est estonian
fa fas per persian
fi fin finnish suomi
fr fra fre french français
he heb hebrew
hi hin hindi
hr hrv croatian
hu hun hungarian magyar
id ind indonesian
is isl ice icelandic
it ita italian italiano
ja jpn japanese
ko kor korean
lt lit lithuanian
lv lav latvian
nl nld dut dutch nederlands
no nor norwegian norsk
pl pol polish polski
pt por portuguese português
ro ron rum romanian
ru rus russian
sk slk slo slovak
sl slv slovenian
sr srp serbian
sv swe swedish svenska
sw swa swahili
th tha thai
tr tur turkish türkçe
uk ukr ukrainian
ur urd urdu
vi vie vietnamese
zh zho chi chinese
"""
# As codes, most of these abbreviations would name some spoken language.
_SIGNED = """
aed lsa
ase asl american
asf auslan australian
asq ögs austrian
bfi bsl british
bzs libras brazilian
dse ngt
fcs lsq quebec
fsl lsf french
gsg dgs german
ise lis italian
mfs lsm mexican
nzs nzsl
pso pjm polish
sgg dsgs
ssp lse spanish
tsm tid turkish
"""


def _codes(table: str) -> dict[str, str]:
    return {name: names[0] for names in map(str.split, table.splitlines()) for name in names}


WRITTEN_CODES, _SIGNED_CODES = _codes(_WRITTEN), _codes(_SIGNED)


def written_code(name: str) -> str:
    """`en` for English or eng. What is not listed is only put in lower case."""
    return WRITTEN_CODES.get(name.lower(), name.lower())


def signed_code(name: str) -> str:
    """`ase` for ASL or American Sign Language. What is not listed is only put in lower case."""
    return _SIGNED_CODES.get(name.lower().removesuffix(" sign language"), name.lower())
