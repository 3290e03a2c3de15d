#pragma once

namespace rackcast {

// Before anything else: a write that cannot be done then fails with its reason, and a signal that ends the program
// leaves no half-written file.
void prepare_process();

// From now on, `signal` removes any half-written file and ends the program. A signal's handler may call this.
void end_cleanly_on(int signal);

}  // namespace rackcast
