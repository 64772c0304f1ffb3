"""Certified accuracy by radius, at 95% confidence.

python -m benchmarks.certificates
"""

import rpdmw
from benchmarks.common import SST2_TUNING_ROWS, print_table, rows
from benchmarks.scoring import Remembering, columns
from rpdmw.defense import Smooth, certified_accuracy

SAMPLES = 200
RADII = 5
RUNS = (("sst2/dev", SST2_TUNING_ROWS, 100, (0.6, 0.8)), ("imdb/test", 0, 30, (0.9,)))

if __name__ == "__main__":
    model, table = Remembering(rpdmw.load_model("sentiment")), []
    for name, first, count, deletions in RUNS:
        texts, labels = columns(rows(name)[first : first + count])
        for deletion in deletions:
            certificates = rpdmw.Defense(model, Smooth(deletion), seed=0).certify(texts, SAMPLES)
            shares = certified_accuracy(certificates, [label.upper() for label in labels])
            cells = [f"{share:.0%}" for share in [*shares, *[0] * RADII][:RADII]]
            table.append([f"{name}, {count} rows", deletion, *cells])
    print_table(["Set", "Deletion", *(f"Radius {radius}" for radius in range(RADII))], table)
