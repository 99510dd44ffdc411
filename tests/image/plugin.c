/* A library that the process test loads, unloads and replaces. */
int plugin_answer(void)
{
	return ANSWER;
}
