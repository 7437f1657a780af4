/* A library whose destructor runs what it was given. */
void (*farewell)(void);

__attribute__((destructor)) static void say_farewell(void) { farewell(); }
