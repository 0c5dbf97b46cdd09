from mrpatterns.sample import Sample

Sample.run()
