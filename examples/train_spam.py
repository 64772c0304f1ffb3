"""Writes spam.joblib, a small scikit-learn model for the manual's examples."""

import csv
from pathlib import Path

import joblib
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

with Path(__file__).with_name("messages.csv").open(encoding="utf-8", newline="") as file:
    rows = list(csv.DictReader(file))
model = make_pipeline(TfidfVectorizer(), LogisticRegression(C=30))
joblib.dump(model.fit([row["text"] for row in rows], [row["label"] for row in rows]), "spam.joblib")
