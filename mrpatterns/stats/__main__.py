from mrpatterns.stats import Stats

Stats.run()
