"""Reading data, features, models, genetic search, evaluation and the report."""
