# The grammar of the synthetic demo corpus; the words are in lexicon.yaml.
# No English sentence may have two readings: the German must follow from the English alone.

# Each letter is a clause, in one of the tenses of the group named for it, and in one of the orders below.
sentences:
  - {weight: 26, clauses: {a: any}, en: "{a.statement}.", de: "{a.verb_second}."}
  - {weight: 12, clauses: {a: any}, en: "{a.time_first}.", de: "{a.time_first}."}
  - {weight: 4, clauses: {a: any}, en: "perhaps {a.statement}.", de: "vielleicht {a.verb_first}."}
  - {weight: 6, clauses: {a: any}, en: "{a.question}?", de: "{a.verb_first}?"}
  - {weight: 4, clauses: {a: any}, en: "why {a.question}?", de: "warum {a.verb_first}?"}
  - {weight: 4, clauses: {a: any}, en: "I know that {a.statement}.", de: "ich weiß, dass {a.verb_last}."}
  - {weight: 3, clauses: {a: any}, en: "I think that {a.statement}.", de: "ich glaube, dass {a.verb_last}."}
  - weight: 3
    clauses: {a: any}
    en: "nobody knows whether {a.statement}."
    de: "niemand weiß, ob {a.verb_last}."
  - weight: 4
    clauses: {a: past, b: past}
    en: "{a.statement} and {b.statement}."
    de: "{a.verb_second} und {b.verb_second}."
  - weight: 3
    clauses: {a: modal, b: modal}
    en: "{a.statement}, but {b.statement}."
    de: "{a.verb_second}, aber {b.verb_second}."
  - weight: 5
    clauses: {a: present, b: modal}
    en: "{a.statement} because {b.statement}."
    de: "{a.verb_second}, weil {b.verb_last}."
  - weight: 4
    clauses: {a: present, b: present}
    en: "{a.statement} while {b.statement}."
    de: "{a.verb_second}, während {b.verb_last}."
  - weight: 4
    clauses: {a: past, b: past}
    en: "when {a.statement}, {b.statement}."
    de: "als {a.verb_last}, {b.verb_first}."
  - weight: 3
    clauses: {a: modal, b: future}
    en: "if {a.statement}, {b.statement}."
    de: "wenn {a.verb_last}, {b.verb_first}."
  - weight: 3
    clauses: {a: present, b: modal}
    en: "although {a.statement}, {b.statement}."
    de: "obwohl {a.verb_last}, {b.verb_first}."
  - weight: 3
    clauses: {a: present, b: present, c: modal}
    en: "while {a.statement}, {b.statement} because {c.statement}."
    de: "während {a.verb_last}, {b.verb_first}, weil {c.verb_last}."
  - weight: 2
    clauses: {a: past, b: past, c: future}
    en: "{a.statement} and {b.statement}, but nobody knows whether {c.statement}."
    de: "{a.verb_second} und {b.verb_second}, aber niemand weiß, ob {c.verb_last}."
  - weight: 2
    clauses: {a: past, b: past, c: present, d: modal}
    en: "when {a.statement}, {b.statement}, and I think that {c.statement} because {d.statement}."
    de: "als {a.verb_last}, {b.verb_first}, und ich glaube, dass {c.verb_last}, weil {d.verb_last}."

# finite: the German verb that agrees with the subject. bracket: what closes the clause, a particle
# (räumt ... auf), an infinitive or a participle. cluster: both together (aufräumt, aufgeräumt hat).
# relative: a relative clause on the last object, which German puts after the bracket.
orders:
  en:
    statement: "{subject} {verb} {objects} {relative} {place} {time}"
    time_first: "{time} {subject} {verb} {objects} {relative} {place}"
    question: "{auxiliary} {subject} {question_verb} {objects} {relative} {place} {time}"
  de:
    verb_second: "{subject} {finite} {time} {place} {objects} {bracket} {relative}"
    time_first: "{time} {finite} {subject} {place} {objects} {bracket} {relative}"
    verb_first: "{finite} {subject} {time} {place} {objects} {bracket} {relative}"
    verb_last: "{subject} {time} {place} {objects} {cluster} {relative}"

# Where there are two forms, singular/plural. The English past is the German perfect, as in speech.
tenses:
  present:
    en: {verb: "is {ing}/are {ing}", auxiliary: is/are, question_verb: "{ing}"}
    de: {finite: "{present}", bracket: "{particle}", cluster: "{particle}{present}"}
    times: {today: heute, now: jetzt}
  past:
    en: {verb: "{past}", auxiliary: did, question_verb: "{base}"}
    de: {finite: "{perfect}", bracket: "{participle}", cluster: "{participle} {perfect}"}
    times: {yesterday: gestern, last week: letzte Woche, on Monday: am Montag, this morning: heute Morgen}
  future:
    en: {verb: "will {base}", auxiliary: will, question_verb: "{base}"}
    de: {finite: wird/werden, bracket: "{infinitive}", cluster: "{infinitive} wird/{infinitive} werden"}
    times: &later {tomorrow: morgen, next week: nächste Woche, on Sunday: am Sonntag, tonight: heute Abend}
  can:
    en: {verb: "can {base}", auxiliary: can, question_verb: "{base}"}
    de: {finite: kann/können, bracket: "{infinitive}", cluster: "{infinitive} kann/{infinitive} können"}
    times: *later
  must:
    en: {verb: "has to {base}/have to {base}", auxiliary: does/do, question_verb: "have to {base}"}
    de: {finite: muss/müssen, bracket: "{infinitive}", cluster: "{infinitive} muss/{infinitive} müssen"}
    times: *later
  want:
    en: {verb: "wants to {base}/want to {base}", auxiliary: does/do, question_verb: "want to {base}"}
    de: {finite: will/wollen, bracket: "{infinitive}", cluster: "{infinitive} will/{infinitive} wollen"}
    times: *later

tense_groups:
  any: [present, present, present, past, past, past, future, can, must, want]
  present: [present]
  past: [past]
  future: [future]
  modal: [can, must, want]

perfect_auxiliaries: {hat: hat/haben, ist: ist/sind}

chances: {plural: 0.25, pronoun: 0.15, adjective: 0.35, relative: 0.25, subject_relative: 0.7, place: 0.3, time: 0.25}

# In the tables below, a row is a case and the columns are masculine, feminine, neuter and plural.
determiners:
  the:
    en: the/the
    adjectives: weak
    de: {nominative: der die das die, accusative: den die das die, dative: dem der dem den}
  a:
    en: a/two
    adjectives: indefinite
    de: {nominative: ein eine ein zwei, accusative: einen eine ein zwei, dative: einem einer einem zwei}
  this:
    en: this/these
    adjectives: weak
    de:
      nominative: dieser diese dieses diese
      accusative: diesen diese dieses diese
      dative: diesem dieser diesem diesen
  my:
    en: my/my
    adjectives: mixed
    de:
      nominative: mein meine mein meine
      accusative: meinen meine mein meine
      dative: meinem meiner meinem meinen
  our:
    en: our/our
    adjectives: mixed
    de:
      nominative: unser unsere unser unsere
      accusative: unseren unsere unser unsere
      dative: unserem unserer unserem unseren

adjective_endings:
  weak: {nominative: e e e en, accusative: en e e en, dative: en en en en}
  mixed: {nominative: er e es en, accusative: en e es en, dative: en en en en}
  indefinite: {nominative: er e es e, accusative: en e es e, dative: en en en en} # mixed after ein, strong after zwei

relative_pronouns: {nominative: der die das die, accusative: den die das die}

contractions: {in dem: im, an dem: am, in das: ins, zu dem: zum, zu der: zur}
