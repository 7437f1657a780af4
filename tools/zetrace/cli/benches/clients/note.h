int note_put(const char* text, int number);
