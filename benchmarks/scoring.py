"""CPU seconds to assign a million rows, against scikit-learn's imputer, scaler and KMeans.predict."""

import time

import pandas as pd
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import clusterlab as cl

ROWS, TRAINING_ROWS, REPEATS = 1_000_000, 5_000, 7


def seconds(function, rows):
    function(rows)
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        function(rows)
        times.append(time.process_time() - start)
    return sorted(times)[REPEATS // 2]


def main():
    tables = {
        "shoppers, with gaps and logs": (cl.datasets.shoppers(ROWS).select_dtypes("number"), 5),
        "blobs": (pd.DataFrame(make_blobs(ROWS, 8, centers=6, random_state=0)[0]).add_prefix("x"), 6),
        "wide blobs": (pd.DataFrame(make_blobs(ROWS, 30, centers=12, random_state=0)[0]).add_prefix("x"), 12),
    }
    for name, (rows, k) in tables.items():
        training = rows.head(TRAINING_ROWS)
        model = cl.Study(training).segment(k=k, algorithm="kmeans").model
        peer = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), KMeans(k)).fit(training)
        ours, theirs = seconds(model.assign, rows), seconds(peer.predict, rows)
        print(f"{name}, {rows.shape[1]} columns, k = {k}: clusterlab {ours:.3f} s, scikit-learn {theirs:.3f} s")


if __name__ == "__main__":
    main()
