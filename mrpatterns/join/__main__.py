from mrpatterns.join import Join

Join.run()
