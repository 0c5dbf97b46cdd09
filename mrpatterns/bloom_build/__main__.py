from mrpatterns.bloom_build import BloomBuild

BloomBuild.run()
