# Model-labelled words for benchmark_real_text.py. A noun's first translation is looked for in the references.
en-de:
  nouns:
    {dog: Hund, man: Mann, woman: Frau, boy: Junge, girl: Mädchen, child: Kind, ball: Ball, water: Wasser, street: Straße,
     beach: Strand, table: Tisch, shirt: Hemd/Shirt/Oberteil, hat: Hut/Mütze, bench: Bank, horse: Pferd, guitar: Gitarre, snow: Schnee,
     building: Gebäude, park: Park, boat: Boot, car: Auto, bicycle: Fahrrad, tree: Baum, book: Buch, window: Fenster, camera: Kamera,
     jacket: Jacke, dress: Kleid, stage: Bühne, grass: Gras, field: Feld, chair: Stuhl, kitchen: Küche, mountain: Berg, river: Fluss,
     bridge: Brücke, cat: Katze, bird: Vogel, house: Haus, door: Tür, train: Zug, newspaper: Zeitung, microphone: Mikrofon,
     helmet: Helm, lake: See, city: Stadt, baby: Baby, flower: Blume, bread: Brot, coffee: Kaffee}
  phrases:
    {black dog: "schwarze[mnrs]* Hund", old man: "alte[mnrs]* Mann", young woman: "junge[mnrs]* Frau", little girl: "kleine[mnrs]* Mädchen", two men: "zwei Männer[mnrs]*",
     red ball: "rote[mnrs]* Ball", blue car: "blaue[mnrs]* Auto", white horse: "weiße[mnrs]* Pferd", the beach: de. Strand, a book: ein.* Buch,
     in the park: i.* Park, on the street: auf der Straße, big tree: "große[mnrs]* Baum", small boat: "kleine[mnrs]* Boot", three children: "drei Kinder[mnrs]*"}
  counts: {two: zwei, three: drei, four: vier, five: fünf, Two: Zwei, Three: Drei, Four: Vier, Five: Fünf}
  subjects: {A man: Ein Mann, A woman: Eine Frau, A boy: Ein Junge, A girl: Ein Mädchen, A person: Eine Person, A child: Ein Kind}
zh-en:
  nouns:
    {狗: dog, 猫: cat, 书: book, 書: book, 朋友: friend, 老师: teacher, 老師: teacher, 学校: school, 學校: school, 医生: doctor, 醫生: doctor,
     问题: problem/question, 問題: problem/question, 咖啡: coffee, 音乐: music, 音樂: music, 电影: movie/film, 房间: room, 房間: room,
     房子: house, 父亲: father, 父親: father, 母亲: mother, 孩子: child/kid, 钱: money, 錢: money, 时间: time, 時間: time, 工作: work/job,
     天气: weather, 火车: train, 苹果: apple, 牛奶: milk, 名字: name, 城市: city, 公园: park, 医院: hospital, 桌子: table/desk, 窗户: window,
     汽车: car, 英语: English, 法语: French, 日本: Japan, 波士顿: Boston, 男孩: boy, 女孩: girl, 学生: student, 报纸: newspaper, 钥匙: key, 面包: bread}
  phrases:
    {我的书: my book, 我的朋友: my friend, 他的名字: his name, 一只狗: a dog, 新车: new car, 好朋友: good friend, 明天早上: tomorrow morning,
     上个月: last month, 在学校: (at|in) school, 这本书: th(is|e) book, 你的房间: your room, 两个孩子: two (children|kids), 老人: old (man|people)}
  counts: {三: three, 五: five, 两: two, 兩: two, 十: ten, 六: six, 七: seven}
  subjects: {汤姆: Tom, 湯姆: Tom, 他: He, 她: She}
