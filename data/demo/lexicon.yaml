# The words of the synthetic demo corpus. Each English word has one German translation.

pronouns:
  - {en: he, de: er, plural: false}
  - {en: she, de: sie, plural: false}
  - {en: we, de: wir, plural: true}
  - {en: they, de: sie, plural: true}

# Nouns come in kinds, so that verbs and adjectives meet only the nouns that suit them.
# A noun is "singular, plural: article singular, plural". A weak noun adds its accusative and dative singular;
# one with no plural is used in the singular only. Adjectives are given as the German stem.
nouns:
  adults:
    determiners: [the, the, the, a, this]
    relative: who
    adjectives: {old: alt, young: jung, tired: müd, friendly: freundlich, clever: klug, polite: höflich}
    words:
      man, men: der Mann, Männer
      woman, women: die Frau, Frauen
      teacher, teachers: der Lehrer, Lehrer
      doctor, doctors: der Arzt, Ärzte
      student, students: der Student, Studenten, Studenten
      farmer, farmers: der Bauer, Bauern, Bauern
      baker, bakers: der Bäcker, Bäcker
      guest, guests: der Gast, Gäste
      tourist, tourists: der Tourist, Touristen, Touristen
      actress, actresses: die Schauspielerin, Schauspielerinnen
      waitress, waitresses: die Kellnerin, Kellnerinnen
  children:
    determiners: [the, the, the, a, this]
    relative: who
    adjectives: {small: klein, happy: glücklich, shy: schüchtern, curious: neugierig, tired: müd}
    words:
      child, children: das Kind, Kinder
      girl, girls: das Mädchen, Mädchen
      boy, boys: der Junge, Jungen, Jungen
  family:
    determiners: [my, my, our]
    adjectives: {dear: lieb, clever: klug}
    words:
      mother: die Mutter
      father: der Vater
      grandmother: die Großmutter
      brother, brothers: der Bruder, Brüder
      sister, sisters: die Schwester, Schwestern
      aunt, aunts: die Tante, Tanten
      friend, friends: der Freund, Freunde
      neighbour, neighbours: der Nachbar, Nachbarn, Nachbarn
  animals:
    determiners: &owned [the, the, the, a, a, this, my, our]
    relative: that
    adjectives: {black: schwarz, white: weiß, brown: braun, small: klein, hungry: hungrig, young: jung}
    words:
      dog, dogs: der Hund, Hunde
      cat, cats: die Katze, Katzen
      horse, horses: das Pferd, Pferde
      rabbit, rabbits: das Kaninchen, Kaninchen
      goat, goats: die Ziege, Ziegen
  fruit:
    determiners: &unowned [the, the, a, a, this]
    adjectives: {ripe: reif, sweet: süß, fresh: frisch, green: grün, big: groß}
    words:
      apple, apples: der Apfel, Äpfel
      pear, pears: die Birne, Birnen
      banana, bananas: die Banane, Bananen
      tomato, tomatoes: die Tomate, Tomaten
  pastries:
    determiners: *unowned
    adjectives: {delicious: lecker, big: groß, small: klein}
    words:
      cake, cakes: der Kuchen, Kuchen
      pizza, pizzas: die Pizza, Pizzen
      roll, rolls: das Brötchen, Brötchen
  drinks:
    determiners: [the, a]
    adjectives: {cold: kalt, delicious: lecker, sweet: süß}
    words: {coffee: der Kaffee, tea: der Tee, juice: der Saft, lemonade: die Limonade}
  texts:
    determiners: *owned
    adjectives: {long: lang, short: kurz, sad: traurig, funny: lustig, interesting: interessant, new: neu}
    words:
      book, books: das Buch, Bücher
      letter, letters: der Brief, Briefe
      story, stories: die Geschichte, Geschichten
      poem, poems: das Gedicht, Gedichte
      novel, novels: der Roman, Romane
  clothes:
    determiners: *owned
    adjectives: {red: rot, blue: blau, green: grün, warm: warm, new: neu, expensive: teur}
    words:
      coat, coats: der Mantel, Mäntel
      jacket, jackets: die Jacke, Jacken
      shirt, shirts: das Hemd, Hemden
      sweater, sweaters: der Pullover, Pullover
  belongings:
    determiners: *owned
    adjectives: {old: alt, new: neu, beautiful: schön, heavy: schwer, yellow: gelb, small: klein}
    words:
      key, keys: der Schlüssel, Schlüssel
      bag, bags: die Tasche, Taschen
      picture, pictures: das Bild, Bilder
      ball, balls: der Ball, Bälle
      suitcase, suitcases: der Koffer, Koffer
  devices:
    determiners: *owned
    adjectives: {old: alt, new: neu, expensive: teur, cheap: billig}
    words:
      lamp, lamps: die Lampe, Lampen
      radio, radios: das Radio, Radios
      computer, computers: der Computer, Computer
      camera, cameras: die Kamera, Kameras
  vehicles:
    determiners: *owned
    adjectives: {old: alt, new: neu, red: rot, blue: blau, fast: schnell}
    words:
      car, cars: das Auto, Autos
      bicycle, bicycles: das Fahrrad, Fahrräder
      tractor, tractors: der Traktor, Traktoren
  transport:
    determiners: [the]
    adjectives: {first: erst, last: letzt, next: nächst}
    words: {bus: der Bus, train: der Zug, tram: die Straßenbahn, ship: das Schiff}
  openings:
    determiners: [the, the, a, this]
    adjectives: {big: groß, small: klein, heavy: schwer}
    words:
      door, doors: die Tür, Türen
      window, windows: das Fenster, Fenster
      cupboard, cupboards: der Schrank, Schränke
  rooms:
    determiners: [the, the, the, our]
    adjectives: {small: klein, big: groß, cold: kalt, dark: dunkl}
    words: {kitchen: die Küche, living room: das Wohnzimmer, cellar: der Keller, office: das Büro}
  grounds:
    determiners: [the, the, the, a]
    adjectives: {big: groß, beautiful: schön, quiet: ruhig}
    words: {garden: der Garten, park: der Park, forest: der Wald}
  waters:
    determiners: [the]
    adjectives: {beautiful: schön, quiet: ruhig}
    words: {river: der Fluss, lake: der See, sea: das Meer}
  settlements:
    determiners: [the, the, our]
    adjectives: {small: klein, old: alt, beautiful: schön}
    words: {town: die Stadt, village: das Dorf}
  destinations:
    determiners: [the]
    adjectives: {old: alt, new: neu}
    words: {station: der Bahnhof, market: der Markt, library: die Bibliothek, museum: das Museum}

# A place or an object is a noun of some kind in some case, perhaps after a preposition.
places:
  indoors: {en: in, de: in, case: dative, kinds: [rooms]}
  outdoors: {en: in, de: in, case: dative, kinds: [grounds]}
  waterside: {en: by, de: an, case: dative, kinds: [waters]}
  in town: {en: in, de: in, case: dative, kinds: [settlements]}

# A verb is "base, past, -ing: infinitive, third person singular, perfect"; | marks a separable particle.
verbs:
  - subjects: &beings [adults, children, family, animals]
    places: [outdoors, waterside]
    words:
      sleep, slept, sleeping: schlafen, schläft, hat geschlafen
      play, played, playing: spielen, spielt, hat gespielt
      fall asleep, fell asleep, falling asleep: ein|schlafen, schläft, ist eingeschlafen
      wake up, woke up, waking up: auf|wachen, wacht, ist aufgewacht
  - subjects: &people [adults, adults, children, family]
    places: [indoors, outdoors]
    words:
      sing, sang, singing: singen, singt, hat gesungen
      dance, danced, dancing: tanzen, tanzt, hat getanzt
      work, worked, working: arbeiten, arbeitet, hat gearbeitet
  - subjects: *people
    words:
      arrive, arrived, arriving: an|kommen, kommt, ist angekommen
      come back, came back, coming back: zurück|kommen, kommt, ist zurückgekommen
      get up, got up, getting up: auf|stehen, steht, ist aufgestanden
  - subjects: *people
    objects: [{case: accusative, kinds: [fruit, pastries]}]
    places: [indoors, outdoors]
    words:
      eat, ate, eating: essen, isst, hat gegessen
      cut, cut, cutting: schneiden, schneidet, hat geschnitten
  - subjects: *people
    objects: [{case: accusative, kinds: [pastries]}]
    words: {"bake, baked, baking": "backen, backt, hat gebacken"}
  - subjects: *people
    objects: [{case: accusative, kinds: [drinks]}]
    places: [indoors, outdoors, waterside]
    words: {"drink, drank, drinking": "trinken, trinkt, hat getrunken"}
  - subjects: *people
    objects: [{case: accusative, kinds: [texts]}]
    places: [indoors, outdoors, waterside]
    words:
      read, read, reading: lesen, liest, hat gelesen
      write, wrote, writing: schreiben, schreibt, hat geschrieben
      translate, translated, translating: übersetzen, übersetzt, hat übersetzt
  - subjects: *people
    objects: [{case: accusative, kinds: [clothes]}]
    words:
      put on, put on, putting on: an|ziehen, zieht, hat angezogen
      take off, took off, taking off: aus|ziehen, zieht, hat ausgezogen
      wash, washed, washing: waschen, wäscht, hat gewaschen
  - subjects: &grown-ups [adults, adults, family]
    objects: [{case: accusative, kinds: [fruit, clothes, belongings, devices, vehicles]}]
    places: [in town]
    words:
      buy, bought, buying: kaufen, kauft, hat gekauft
      sell, sold, selling: verkaufen, verkauft, hat verkauft
  - subjects: *people
    objects: [{case: accusative, kinds: [belongings, clothes]}]
    places: [indoors, outdoors]
    words:
      hide, hid, hiding: verstecken, versteckt, hat versteckt
      look for, looked for, looking for: suchen, sucht, hat gesucht
  - subjects: *people
    objects: [{case: accusative, kinds: [devices]}]
    places: [indoors]
    words:
      switch on, switched on, switching on: ein|schalten, schaltet, hat eingeschaltet
      switch off, switched off, switching off: aus|schalten, schaltet, hat ausgeschaltet
  - subjects: *grown-ups
    objects: [{case: accusative, kinds: [devices, vehicles]}]
    words:
      repair, repaired, repairing: reparieren, repariert, hat repariert
      clean, cleaned, cleaning: putzen, putzt, hat geputzt
  - subjects: *people
    objects: [{case: accusative, kinds: [openings]}]
    places: [indoors]
    words:
      open, opened, opening: auf|machen, macht, hat aufgemacht
      close, closed, closing: zu|machen, macht, hat zugemacht
  - subjects: *people
    objects: [{case: accusative, kinds: [rooms]}]
    words: {"tidy, tidied, tidying": "auf|räumen, räumt, hat aufgeräumt"}
  - subjects: *people
    objects: [{case: accusative, kinds: [animals]}]
    places: [outdoors, waterside]
    words:
      feed, fed, feeding: füttern, füttert, hat gefüttert
      stroke, stroked, stroking: streicheln, streichelt, hat gestreichelt
      photograph, photographed, photographing: fotografieren, fotografiert, hat fotografiert
  - subjects: *people
    objects: [{case: accusative, kinds: *people}]
    words:
      visit, visited, visiting: besuchen, besucht, hat besucht
      call, called, calling: an|rufen, ruft, hat angerufen
      invite, invited, inviting: ein|laden, lädt, hat eingeladen
      pick up, picked up, picking up: ab|holen, holt, hat abgeholt
  - subjects: *people
    objects: [{case: dative, kinds: *people}]
    words:
      help, helped, helping: helfen, hilft, hat geholfen
      thank, thanked, thanking: danken, dankt, hat gedankt
      follow, followed, following: folgen, folgt, ist gefolgt
      listen to, listened to, listening to: zu|hören, hört, hat zugehört
  - subjects: *people
    objects: [{case: dative, kinds: *people}, {case: accusative, kinds: [texts, belongings, clothes, devices]}]
    words:
      give, gave, giving: geben, gibt, hat gegeben
      show, showed, showing: zeigen, zeigt, hat gezeigt
      send, sent, sending: schicken, schickt, hat geschickt
      bring, brought, bringing: mit|bringen, bringt, hat mitgebracht
  - subjects: *people
    objects: [{en: for, de: auf, case: accusative, kinds: [transport, adults, family]}]
    places: [in town]
    words: {"wait, waited, waiting": "warten, wartet, hat gewartet"}
  - subjects: *people
    objects: [{en: with, de: mit, case: dative, kinds: *people}]
    places: [indoors, outdoors]
    words: {"speak, spoke, speaking": "sprechen, spricht, hat gesprochen"}
  - subjects: *beings
    objects: [{en: into, de: in, case: accusative, kinds: [grounds]}]
    words: {"run, ran, running": "laufen, läuft, ist gelaufen"}
  - subjects: *grown-ups
    objects: [{en: to, de: zu, case: dative, kinds: [destinations]}]
    words:
      go, went, going: gehen, geht, ist gegangen
      drive, drove, driving: fahren, fährt, ist gefahren
