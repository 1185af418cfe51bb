"""What the tests share. There are no tests here."""
