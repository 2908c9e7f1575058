from nmt.evaluation.tables import as_table


def test_a_name_stays_text_in_every_table():
    rows = [["system", "BLEU"], ["=a_b|<i>%", "1"]]
    assert as_table(rows, "csv").splitlines()[1] == " =a_b|<i>%,1"
    assert as_table(rows, "markdown").splitlines()[2] == r"| =a\_b\|\<i\>% | 1 |"
    assert as_table(rows, "latex").splitlines()[3] == r"=a\_b$|$$<$i$>$\% & 1 \\"


def test_wide_characters_line_up():
    assert as_table([["system", "BLEU"], ["中文", "1"]]).splitlines() == ["system   BLEU", "中文     1"]
