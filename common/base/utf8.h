#pragma once

// Puts one ? in place of each character that is cut short, and of each other stray byte.
void utf8_mend(char *text);
