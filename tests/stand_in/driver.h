// What the stand-ins for other libraries need of the driver.
#pragma once

#include <cstddef>
#include <functional>

namespace stand_in {

// Adds work to the end of the stream.
void enqueue(void* stream, std::function<void()> work);

// Fails unless the range is inside one allocation.
void require_on_device(const void* address, size_t bytes);

} // namespace stand_in
