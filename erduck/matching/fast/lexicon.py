"""What a small table cannot teach: which words are common everywhere, units, editions, colours or given names.

Words joined by a slash mean the same.
"""

COMMON, FIRST_UNIT, FIRST_EDITION, FIRST_COLOUR, FIRST_NAME = 1, 2, 64, 96, 128  # meanings; 0 is an unknown word

_COMMON_WORDS = (
    "the of and for in on at de la le del der die und van von mr mrs ms dr ltd limited inc incorporated llc llp plc "
    "corp corporation co company gmbh ag sa sarl srl spa bv nv ab oy pty group holdings international services "
    "street st road rd avenue ave lane ln drive way place court boulevard blvd rue via calle strasse str "
    "north south east west new com org net www http https gmail yahoo hotmail outlook mail example"
).split()
_UNITS = (
    "kb mb gb/gigabyte tb/terabyte ml cl l/litre/liter/litres/liters gal/gallon mcg mg g/gram/grams kg oz/ounce/ounces "
    "lb/lbs/pound/pounds mm cm inch/inches ft/foot/feet v/volt/volts watt/watts kw mah hz mhz ghz mp/megapixel rpm "
    "pack/pk pcs/pc/piece/pieces ct/count port/ports user/users"
).split()
_EDITIONS = "pro/professional mini lite plus ultra xl xxl".split()
_COLOURS = (
    "black/schwarz/noir/negro white/weiss/blanc/blanco grey/gray/grau/gris silver/silber gold red/rot/rouge/rojo "
    "blue/blau/bleu/azul green/grun/vert/verde yellow/gelb/jaune orange purple pink brown/braun beige"
).split()
_GIVEN_NAMES = (
    "william/bill/billy/will/liam robert/bob/bobby/rob richard/dick/rick/rich james/jim/jimmy/jamie john/jack/johnny "
    "michael/mike/mick thomas/tom/tommy joseph/joe/joey charles/charlie/chuck edward/ted/eddie anthony/tony "
    "andrew/andy/drew david/dave daniel/dan/danny stephen/steve/steven nicholas/nick henry/harry/hank jacob/jake "
    "lawrence/larry gerald/jerry francis/frank frederick/fred/freddie benjamin/ben samuel/sam matthew/matt "
    "christopher/chris timothy/tim joshua/josh alexander/alex/sasha elizabeth/liz/beth/betty/lizzie "
    "margaret/maggie/peggy/meg katherine/kate/katie/kathy/catherine/cathy susan/sue/susie jennifer/jenny/jen "
    "patricia/pat/trish rebecca/becky victoria/vicky deborah/debbie barbara/barb sarah/sara/sally mary/molly "
    "jessica/jess amanda/mandy cynthia/cindy dorothy/dot abigail/abby ann/anne/annie jose/pepe francisco/paco "
    "george paul peter mark brian kevin jason jeffrey ryan gary eric jonathan justin scott brandon gregory patrick "
    "raymond dennis tyler aaron adam nathan zachary kyle noah ethan jeremy walter keith roger terry sean arthur "
    "carl dylan jesse bryan bruce gabriel logan albert alan wayne roy ralph eugene vincent louis philip oliver "
    "oscar leo lucas luke connor callum ian simon colin alfred ernest herbert harold donald ronald kenneth "
    "linda karen lisa nancy sandra ashley kimberly emily donna michelle carol melissa stephanie sharon laura amy "
    "kathleen angela shirley brenda emma anna pamela nicole samantha christine helen rachel carolyn janet maria "
    "heather diane julie joyce ruth lauren kelly christina joan evelyn judith andrea hannah megan olivia sophie "
    "sophia chloe charlotte amelia isabella isla ava mia ella lily lucy alice jane zoe ellie holly claire julia "
    "juan carlos luis miguel javier pedro manuel antonio jorge diego pablo alejandro fernando joao ana carmen "
    "lucia isabel sofia elena marta rosa pilar beatriz camila jean pierre michel jacques francois nicolas andre "
    "marie camille nathalie sylvie isabelle hans klaus jurgen stefan andreas wolfgang uwe lukas felix jan petra "
    "sabine ursula monika katrin lena greta giuseppe giovanni marco luca francesco paolo giulia francesca chiara "
    "lars erik anders nils ingrid astrid piotr tomasz marek pavel katarzyna agnieszka eva ivan sergei dmitri olga "
    "natalia irina mohammed muhammad mohamed ahmed ali omar hassan yusuf ibrahim mehmet mustafa fatima aisha layla "
    "priya rahul amit raj sanjay anita deepak sunita wei ming jing mei hiroshi yuki kenji akira minh "
    "иван сергеи александр дмитрии алексеи андреи михаил владимир анна мария елена ольга наталья татьяна ирина "
    "محمد احمد علي حسن عمر خالد يوسف فاطمة مريم ليلى"
).split()


def meanings() -> dict[str, int]:
    lists = {FIRST_NAME: _GIVEN_NAMES, FIRST_COLOUR: _COLOURS, FIRST_EDITION: _EDITIONS, FIRST_UNIT: _UNITS}
    numbered = [entry for first, entries in lists.items() for entry in enumerate(entries, first)]
    known = {word: number for number, forms in numbered for word in forms.split("/")}
    return known | dict.fromkeys(_COMMON_WORDS, COMMON)
