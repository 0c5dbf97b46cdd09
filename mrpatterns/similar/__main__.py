from mrpatterns.similar import Similar

Similar.run()
