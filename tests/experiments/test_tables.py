import pandas as pd

from recbole_social.experiments import tables
from recbole_social.experiments.tables import Cell, Table


def test_names_stay_text():
    table = Table("t", ["model", "x"], [[Cell("a_b|<i>\n\\input%"), Cell("1", best=True)]])
    assert r"a_b\|&lt;i&gt; \\input%" in tables.markdown(table)
    escaped = r"a\_b\textbar{}\textless{}i\textgreater{} \textbackslash{}input\% & \textbf{1}"
    assert escaped in tables.latex(table)
    assert tables.csv(pd.DataFrame({"=a": ["=1+1"], "b": [-1]})) == "'=a,b\n'=1+1,-1\n"
