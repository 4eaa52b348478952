#include "service/service.h"

int main(int argc, char **argv) {
    return service_main("cloud", argc, argv);
}
