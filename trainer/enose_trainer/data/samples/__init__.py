"""From raw tables whose columns have roles to samples."""
