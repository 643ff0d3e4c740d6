"""Choose the stride and patch size within a gallery, then test on faces that it never saw."""

from sklearn.model_selection import GridSearchCV, train_test_split

from mpxface import MacropixelClassifier
from mpxface.datasets import load_orl

X, y = load_orl(image_shape=(32, 32), return_X_y=True)
X_gallery, X_probes, y_gallery, y_probes = train_test_split(
    X, y, train_size=0.5, stratify=y, random_state=0
)
search = GridSearchCV(
    MacropixelClassifier(), {"stride": [1, 2, 4], "patch_size": [3, 4, 6]}, cv=5, n_jobs=2
)
search.fit(X_gallery, y_gallery)
print(f"Best settings: {search.best_params_}")
print(f"Accuracy on the held-out faces: {search.score(X_probes, y_probes):.3f}")
