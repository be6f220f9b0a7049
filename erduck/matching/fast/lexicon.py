"""What a small table cannot teach: which words are common everywhere, units, editions, colours or given names.

Words joined by a slash mean the same.
"""

COMMON, FIRST_UNIT, FIRST_EDITION, FIRST_COLOUR, FIRST_GRADE, FIRST_NAME = 1, 2, 64, 96, 128, 160  # 0 is unknown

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
_GRADES = "ii iii iv vii viii ix xii aa aaa".split()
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
    "aarav aditya ajay anil arjun ashok gaurav kiran manoj mukesh nikhil prakash rajesh rakesh ramesh ravi rohit sunil "
    "suresh vijay vikram vivek ananya anjali deepa divya kavita lakshmi meena neha nisha pooja rekha sneha swati "
    "abdul abdullah bilal farhan hamza hussein imran karim khalid mahmoud rashid saeed tariq usman amina maryam nadia "
    "noor salma yasmin zainab reza hossein mehdi zahra emre murat burak hakan kemal ayse elif emine zeynep "
    "chinedu emeka ifeanyi oluwaseun tunde kofi kwame musa sipho thabo ngozi chioma abena wanjiru "
    "takashi takeshi satoshi daiki haruto kazuki naoki keiko yoko yumi naoko tomoko jian xiao ying hui yan "
    "anh linh thanh tuan huong hung budi agus siti dewi putri andrzej krzysztof pawel marcin lukasz jakub malgorzata "
    "magdalena joanna jiri petr jana laszlo istvan zoltan ion andrei mihai nikos giorgos dimitris eleni oleksandr "
    "vladimir alexei tatiana svetlana pieter willem hendrik jeroen sanne anouk marieke johan henrik mikael bjorn karin "
    "kristin mikko juha jukka dieter helmut manfred jens florian tobias sebastian markus martin heike birgit claudia "
    "renate anja philippe alain guillaume julien mathieu olivier thierry celine sandrine aurelie manon alessandro "
    "matteo stefano roberto davide valentina federica silvia sergio raul ricardo eduardo rafael rodrigo thiago gustavo "
    "marcelo paulo tiago adriana daniela gabriela juliana fernanda mariana cristina teresa guadalupe aoife ciaran "
    "niamh siobhan eoin declan rhys moshe avraham yosef yael "
    "иван сергеи александр дмитрии алексеи андреи михаил владимир анна мария елена ольга наталья татьяна ирина "
    "محمد احمد علي حسن عمر خالد يوسف فاطمة مريم ليلى"
).split()

CHINESE_SURNAMES = "王李张張刘劉陈陳杨楊黄黃赵趙吴吳周徐孙孫马馬朱胡郭何林高罗羅郑鄭梁谢謝宋唐许許韩韓邓鄧冯馮曹彭曾"


def meanings() -> dict[str, int]:
    lists = {FIRST_NAME: _GIVEN_NAMES, FIRST_GRADE: _GRADES, FIRST_COLOUR: _COLOURS}
    lists |= {FIRST_EDITION: _EDITIONS, FIRST_UNIT: _UNITS}
    numbered = [entry for first, entries in lists.items() for entry in enumerate(entries, first)]
    known = {word: number for number, forms in numbered for word in forms.split("/")}
    return known | dict.fromkeys(_COMMON_WORDS, COMMON)
