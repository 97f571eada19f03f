"""What `exactile serve` runs: StatsD in, SQLite underneath, HTTP and a dashboard out."""
