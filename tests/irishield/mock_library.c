/* A stand-in for IriTech's IDDK 2000 library. Build with -DNEW_ABI for the newer structures.
 *
 * It is steered through files in the folder $MOCK_IRISHIELD:
 *   right, left   640x480 raw frames       stream.jpg   what it streams over UART
 *   fault         one word, see below      calls        its log
 *   binocular, accepts (the eye qualifies), one-eye (the other does not), locked      switches, by existing
 */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WIDTH = 640, HEIGHT = 480, PIXELS = WIDTH * HEIGHT };
enum { OK = 0, NOT_FOUND = 2, IO_FAILED = 8, BAD_HANDLE = 14, BAD_PARAMETER = 15, PRIVILEGE = 0x2010 };
enum { NOT_STARTED = 0x3003, NO_FRAME = 0x3005, NO_QUALIFIED_FRAME = 0x3006, LEFT_UNQUALIFIED = 0x3008 };

typedef struct {
    uint8_t kind, format;
    int width, height;
    uint8_t *data;
    int length;
#ifdef NEW_ABI
    int liveness, side;
    _Bool flipped;
#endif
} Image;

typedef struct {
#ifdef NEW_ABI
    int product_id;
#endif
    char name[64];
    uint8_t binocular;
    char serial[17];
    uint32_t properties, major, minor, features;
#ifdef NEW_ABI
    uint32_t lens;
    char customer[32];
#endif
} Info;

typedef struct { int communication; uint8_t log; uint32_t baud; int flow; uint8_t reset; } SdkConfig;
typedef struct { int size; uint8_t *data; } Buffer;

static SdkConfig sdk = {1};
static uint8_t device_config[52] = {[14] = 1, [15] = 2, [17] = 77};
static uint8_t pixels[2][PIXELS];
static Image images[2];
static int device, started, polls;

static FILE *file(const char *name, const char *mode) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("MOCK_IRISHIELD"), name);
    return fopen(path, mode);
}

static int slurp(const char *name, void *into, int most) {
    FILE *in = file(name, "rb");
    if (!in) return -1;
    int size = fread(into, 1, most, in);
    fclose(in);
    return size;
}

static int is_on(const char *name) { char byte; return slurp(name, &byte, 1) >= 0; }
static int fault_is(const char *word) { char text[32] = ""; slurp("fault", text, 31); return !strcmp(text, word); }

static void note(const char *call, int value) {
    FILE *log = file("calls", "a");
    fprintf(log, "%s %d\n", call, value);
    fclose(log);
}

static int enter(void *handle) {
    while (fault_is("hang")) pause();
    if (fault_is("crash")) raise(SIGSEGV);
    if (fault_is("unplugged") || fault_is("io")) return IO_FAILED;
    return handle == &device ? OK : BAD_HANDLE;
}

static int give(Image **out, int *count, int jpeg) {
    *count = 1 + is_on("binocular");
    for (int n = 0; n < *count; n++) {
        int length = slurp(jpeg ? "stream.jpg" : n ? "left" : "right", pixels[n], PIXELS);
        images[n] = (Image){1, jpeg ? 6 : 2, WIDTH, HEIGHT, pixels[n], fault_is("short") ? length / 2 : length};
    }
    *out = images;
    return OK;
}

#define ENTER(handle) do { int code = enter(handle); if (code) return code; } while (0)

uint32_t Iddk_GetSdkVersion(void) { return 3 << 24 | 3 << 16 | 3; }
int Iddk_GetSdkConfig(SdkConfig *config) { *config = sdk; return OK; }
int Iddk_SetSdkConfig(SdkConfig *config) { sdk = *config; note("Baud", sdk.baud); return OK; }

int Iddk_ScanDevices(const char ***names, int *count) {
    static const char *found[] = {"IriShield 0"};
    if (fault_is("unplugged")) return NOT_FOUND;
    *names = found, *count = 1;
    return OK;
}

int Iddk_OpenDevice(const char *name, void **handle) {
    if (strcmp(name, sdk.communication == 2 ? "/dev/ttyMOCK" : "IriShield 0")) return NOT_FOUND;
    *handle = &device;
    note("Open", sdk.communication);
    return OK;
}

int Iddk_GetDeviceInfo(void *handle, Info *info) {
    *info = (Info){.name = "MockShield", .binocular = is_on("binocular"), .serial = "SN0042", .major = 2, .minor = 30, .features = 3};
#ifdef NEW_ABI
    info->product_id = 0xF001;
#endif
    return handle == &device ? OK : BAD_HANDLE;
}

#ifdef NEW_ABI
int Iddk_GetDeviceInfoEx(void *handle, Info *info) { return Iddk_GetDeviceInfo(handle, info); }
#endif

int Iddk_GetDeviceConfig(void *handle, uint8_t *config) { memcpy(config, device_config, 52); return OK; }

int Iddk_SetDeviceConfig(void *handle, uint8_t *config) {
    if (is_on("locked")) return PRIVILEGE;
    if (config[17] != 77) return BAD_PARAMETER; /* Other settings must come back untouched. */
    memcpy(device_config, config, 52);
    note("Scale", config[15]);
    return OK;
}

int Iddk_InitCamera(void *handle, int *width, int *height) { *width = WIDTH, *height = HEIGHT; return OK; }
int Iddk_DeinitCamera(void *handle) { return OK; }
int Iddk_CloseDevice(void *handle) { note("Close", 0); return OK; }

int Iddk_StartCapture(void *handle, int mode, int count, int quality, int operation, int eye, uint8_t lamps, void *callback, void *user) {
    ENTER(handle);
    if (mode != 1 || count < 1 || quality != 1 || operation != 1 || callback || !eye == is_on("binocular")) return BAD_PARAMETER;
    started = 1, polls = 0;
    note("Start", eye);
    return OK;
}

int Iddk_StopCapture(void *handle) { ENTER(handle); started = 0; return OK; }
int Iddk_ClearCapture(void *handle, int eye) { ENTER(handle); note("Clear", eye); return OK; }

int Iddk_GetCaptureStatus(void *handle, int *status) {
    ENTER(handle);
    *status = polls < 6 ? 2 : 3;
    return OK;
}

int Iddk_GetStreamImage(void *handle, Image **out, int *count, int *status) {
    ENTER(handle);
    if (!started) return NOT_STARTED;
    usleep(10000);
    if (++polls % 3 == 0) return NO_FRAME;
    *status = 2;
    return give(out, count, sdk.communication == 2);
}

#ifdef NEW_ABI
int Iddk_GetResultImage(void *handle, int kind, int format, uint8_t quality, Image **out, int *count, int checks) {
    if (checks) return BAD_PARAMETER;
#else
int Iddk_GetResultImage(void *handle, int kind, int format, uint8_t quality, Image **out, int *count) {
#endif
    ENTER(handle);
    if (kind != 1 || format != 2 || started) return BAD_PARAMETER;
    return is_on("accepts") ? give(out, count, 0) : NO_QUALIFIED_FRAME;
}

/* A "template" is a run of the image's pixels. */
int Iddk_GetResultTemplate(void *handle, Buffer *out) {
    *out = (Buffer){64, pixels[0] + PIXELS / 2};
    return is_on("one-eye") ? LEFT_UNQUALIFIED : OK;
}

int Iddk_Compare11WithTemplate(void *handle, Buffer *other, float *distance) {
    *distance = other->size == 64 && !memcmp(other->data, pixels[0] + PIXELS / 2, 64) ? 0.5f : 1.5f;
    return OK;
}

int Iddk_Recovery(void *handle, int step) { note("Recovery", step); return OK; }
