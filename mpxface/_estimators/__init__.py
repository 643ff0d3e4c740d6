"""The recognition and pose methods, each a scikit-learn estimator that `mpxface` exports."""
