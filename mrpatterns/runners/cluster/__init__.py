"""The runners whose tasks are other processes: local, hadoop, emr and spark."""
