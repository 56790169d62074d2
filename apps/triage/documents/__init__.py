"""Reports for people to read. Import each late: the libraries behind them are slow to load."""
