#pragma once

// The first call of every main. A failed write is then an error that can be reported, and a closed
// standard stream is /dev/null, so that no file or socket takes its number.
void startup_prepare(void);
