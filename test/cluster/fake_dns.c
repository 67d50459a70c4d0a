// A getaddrinfo to preload. It answers from the file that FAKE_DNS names, and never asks a real
// resolver. Each line is "NAME ADDRESS", or "NAME hang", which waits until the line changes. Any
// other name fails as it would with DNS down.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int find_answer(const char* host, char answer[static 64]) {
  FILE* file = fopen(getenv("FAKE_DNS"), "re");
  if (file == NULL) return 0;
  char name[64];
  int found = 0;
  while (!found && fscanf(file, "%63s %63s", name, answer) == 2) found = strcmp(name, host) == 0;
  fclose(file);
  return found;
}

int getaddrinfo(const char* host, const char* service, const struct addrinfo* hints,
                struct addrinfo** result) {
  __typeof__(getaddrinfo)* real = dlsym(RTLD_NEXT, "getaddrinfo");
  struct addrinfo numeric = hints ? *hints : (struct addrinfo){0};
  const int wants_name = !(numeric.ai_flags & AI_NUMERICHOST);
  numeric.ai_flags = (numeric.ai_flags | AI_NUMERICHOST) & ~AI_ADDRCONFIG;
  const int status = real(host, service, &numeric, result);
  if (status != EAI_NONAME || !wants_name || host == NULL) return status;

  for (char answer[64]; find_answer(host, answer); usleep(20000)) {
    if (strcmp(answer, "hang") != 0) return real(answer, service, &numeric, result);
  }
  return EAI_AGAIN;
}
