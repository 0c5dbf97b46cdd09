from mrpatterns.window import Window

Window.run()
