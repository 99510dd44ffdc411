/* A static function with the name of one in main.c. */
__attribute__((noipa)) static int twin(int value)
{
	return value - 1;
}

int from_other_file(int value)
{
	return twin(value) * 2;
}
