// A driver library that has only the function through which NVIDIA's bindings find all others.
extern "C" {
void *(*find_function)(const char *name);

int cuGetProcAddress_v2(const char *name, void **function, int, unsigned long long, int *) {
  *function = find_function(name);
  return *function ? 0 : 500;
}
}
