"""Put the classifier after a preprocessing step, and cross-validate the two."""

import numpy as np
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from mpxface import MacropixelClassifier
from mpxface.datasets import load_orl

X, y = load_orl(image_shape=(32, 32), return_X_y=True)
pipeline = Pipeline(
    [
        ("gamma", FunctionTransformer(lambda images: np.sqrt(images / 255))),
        ("macropixel", MacropixelClassifier(stride=2)),
    ]
)
print(f"Accuracy over five folds: {cross_val_score(pipeline, X, y, cv=5).mean():.3f}")
