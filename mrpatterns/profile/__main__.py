from mrpatterns.profile import Profile

Profile.run()
