"""The tables of ``mpxface bench --errors``. They are named, not imported, to keep --help quick."""

#: Each function takes `n_jobs`, `quick` and `progress`, and returns rows.
TABLES = {
    "accuracy": "accuracy:accuracy_table",
    "ablation": "accuracy:ablation_table",
    "open-set": "open_set:open_set_table",
    "robustness": "accuracy:robustness_table",
}
