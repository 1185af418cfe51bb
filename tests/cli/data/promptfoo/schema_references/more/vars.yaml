out: beside the tests
