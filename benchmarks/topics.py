"""How well the topics of public texts are found with k unknown, by their words and by a sentence model.

python benchmarks/topics.py [--shared FOLDER] [--embed]
"""

import argparse
from pathlib import Path

import pandas as pd
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from suites import SHARED

import clusterlab as cl

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CORPORA = {  # the last played no part in the design of the rule for k
    "messages": (None, ENGLISH),
    "banking77": ("banking77_test.csv", ENGLISH),
    "german_news": ("real/tables/german_news_leads.csv.gz", MULTILINGUAL),
    "stackoverflow": ("stackoverflow_titles.csv", ENGLISH),
}


def measure(table, model):
    texts, truth = table.iloc[:, :1], table.iloc[:, 1]
    segments = cl.Study(texts, embed=model).segment()
    return {
        "classes": truth.nunique(),
        "topics": segments.k,
        "themes": segments.themes().k,
        "nmi": normalized_mutual_info_score(truth, segments.labels),
        "ari": adjusted_rand_score(truth, segments.labels),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shared", type=Path, default=SHARED)
    parser.add_argument("--embed", action="store_true", help="also by sentence models; needs the extra")
    arguments, rows = parser.parse_args(), []
    for name, (file, model) in CORPORA.items():
        table = pd.read_csv(arguments.shared / "data" / file) if file else cl.datasets.messages()
        for own in [None, model][: 1 + arguments.embed]:
            rows.append({"corpus": name, "by": "model" if own else "words", **measure(table, own)})
    print(pd.DataFrame(rows).round(2).to_string(index=False))


if __name__ == "__main__":
    main()
