/* The page's style sheet: light, dark where the reader prefers that, and light on paper. */
#pragma once

extern const char page_style[];
