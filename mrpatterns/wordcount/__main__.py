from mrpatterns.wordcount import WordCount

WordCount.run()
