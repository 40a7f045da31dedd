#include "formats/images/exr.h"

extern "C" {
#include "base/parallel.h"
}

#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfIO.h>
#include <ImfInputFile.h>
#include <ImfOutputFile.h>
#include <ImfStdIO.h>
#include <ImfThreading.h>
#include <ImfVersion.h>
#include <ImfXdr.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

static const std::string CHANNEL_NAMES = "RGBA";
static const unsigned LARGEST_TILE_SIDE = 16384;
static const size_t VALUES_PER_TASK = 1 << 18;

/* OpenEXR's own stream over memory would copy the file. */
class memory_stream : public Imf::IStream
{
  public:
    memory_stream(const uint8_t *file, size_t file_size) : Imf::IStream(""), bytes(file), size(file_size)
    {
    }

    bool read(char *target, int count) override
    {
        if (count < 0 || place > size || static_cast<size_t>(count) > size - place)
            throw std::runtime_error("it is cut short");
        std::copy_n(bytes + place, count, target);
        place += static_cast<size_t>(count);
        return place < size;
    }

    uint64_t tellg() override
    {
        return place;
    }

    void seekg(uint64_t wanted) override
    {
        place = wanted;
    }

  private:
    const uint8_t *bytes;
    uint64_t size, place = 0;
};

/* No exception may pass into C. */
template <typename Work> static status guarded(error *err, Work work)
{
    try {
        work();
        return STATUS_OK;
    } catch (const std::exception &cause) {
        /* The library puts the name of the stream, which is empty, before the cause. */
        const char *after_name = std::strstr(cause.what(), "\"\". ");
        return error_set(err, STATUS_INVALID, "OpenEXR: %s",
                         after_name ? after_name + std::strlen("\"\". ") : cause.what());
    }
}

bool exr_has_signature(const uint8_t *bytes, size_t size)
{
    return size >= sizeof Imf::MAGIC && Imf::isImfMagic(reinterpret_cast<const char *>(bytes));
}

status exr_measure(const uint8_t *bytes, size_t size, int64_t *width, int64_t *height, error *err)
{
    return guarded(err, [&] {
        if (!exr_has_signature(bytes, size))
            throw std::runtime_error("it is in another format");
        memory_stream stream(bytes, size);
        int version = 0;
        stream.seekg(sizeof Imf::MAGIC);
        Imf::Xdr::read<Imf::StreamIO>(stream, version);
        Imf::Header header;
        header.readFrom(stream, version);
        if (header.hasTileDescription() &&
            std::max(header.tileDescription().xSize, header.tileDescription().ySize) > LARGEST_TILE_SIDE)
            throw std::runtime_error("its tiles are too large");
        const Imath::Box2i &window = header.dataWindow();
        *width = int64_t{1} + window.max.x - window.min.x;
        *height = int64_t{1} + window.max.y - window.min.y;
    });
}

/* The file's names for red, green, blue and alpha, or the name of its one grey channel. */
static std::vector<std::string> channels_choose(const Imf::ChannelList &channels)
{
    std::vector<std::string> names;
    std::vector<std::string> layers;
    for (auto at = channels.begin(); at != channels.end(); ++at) {
        std::string name = at.name();
        std::string layer = name.substr(0, name.rfind('.') + 1);
        if (name == layer + "R" && channels.findChannel(layer + "G") && channels.findChannel(layer + "B"))
            layers.push_back(layer);
        names.push_back(name);
    }
    if (layers.size() == 1 || std::count(layers.begin(), layers.end(), "") > 0) {
        std::string layer = *std::min_element(layers.begin(), layers.end());
        return {layer + "R", layer + "G", layer + "B", layer + "A"};
    }
    if (names.size() == 1 || names == std::vector<std::string>{"A", "Y"})
        return {names.back()};
    throw std::runtime_error(layers.empty() ? "it has no R, G and B channels" : "it has several layers");
}

status exr_decode(const uint8_t *bytes, size_t size, float *pixels, error *err)
{
    return guarded(err, [&] {
        memory_stream stream(bytes, size);
        Imf::InputFile file(stream, 0);
        Imath::Box2i window = file.header().dataWindow();
        size_t width = static_cast<size_t>(window.size().x) + 1;
        size_t count = width * (static_cast<size_t>(window.size().y) + 1);
        const size_t stride = EXR_CHANNELS * sizeof(float);
        const double opaque = 1;
        std::vector<std::string> names = channels_choose(file.header().channels());
        Imf::FrameBuffer frame;
        for (size_t i = 0; i < names.size(); i++)
            frame.insert(names[i], Imf::Slice::Make(Imf::FLOAT, pixels + i, window, stride, stride * width, 1,
                                                    1, opaque));
        file.setFrameBuffer(frame);
        file.readPixels(window.min.y, window.max.y);
        for (size_t i = 0; names.size() == 1 && i < count; i++)
            std::fill_n(pixels + i * EXR_CHANNELS + 1, EXR_CHANNELS - 1, pixels[i * EXR_CHANNELS]);
    });
}

struct half_conversion {
    const float *values;
    Imath::half *halves;
};

static void halves_convert(void *context, size_t first, size_t end)
{
    const half_conversion *work = static_cast<const half_conversion *>(context);
    std::copy(work->values + first, work->values + end, work->halves + first);
}

/* Starts the library's own pool, on which it compresses, and returns its size. The bytes do not depend on it.
 */
static int threads_start()
{
    static const int count = [] {
        try {
            Imf::setGlobalThreadCount(static_cast<int>(parallel_width()));
            return Imf::globalThreadCount();
        } catch (const std::exception &) {
            return 0;
        }
    }();
    return count;
}

status exr_encode(const float *pixels, const exr_encoding *how, error *err)
{
    return guarded(err, [&] {
        size_t width = static_cast<size_t>(how->width);
        size_t count = width * static_cast<size_t>(how->height) * EXR_CHANNELS;
        std::unique_ptr<Imath::half[]> halves(new Imath::half[how->is_half ? count : 0]);
        half_conversion conversion = {pixels, halves.get()};
        parallel_ranges(how->is_half ? count : 0, VALUES_PER_TASK, halves_convert, &conversion);
        Imf::PixelType type = how->is_half ? Imf::HALF : Imf::FLOAT;
        size_t value_size = how->is_half ? sizeof(Imath::half) : sizeof(float);
        const char *values = how->is_half ? reinterpret_cast<const char *>(halves.get())
                                          : reinterpret_cast<const char *>(pixels);
        Imf::Header header(how->width, how->height);
        header.compression() = Imf::PIZ_COMPRESSION;
        Imf::FrameBuffer frame;
        for (const char *letter = how->channels; *letter; letter++) {
            std::string name(1, *letter);
            header.channels().insert(name, Imf::Channel(type));
            frame.insert(name, Imf::Slice::Make(type, values + CHANNEL_NAMES.find(name) * value_size,
                                                header.dataWindow(), EXR_CHANNELS * value_size,
                                                EXR_CHANNELS * value_size * width));
        }
        Imf::StdOSStream stream;
        {
            Imf::OutputFile file(stream, header,
                                 count > VALUES_PER_TASK ? threads_start()
                                                         : 0); /* Its destructor finishes the file. */
            file.setFrameBuffer(frame);
            file.writePixels(how->height);
        }
        std::string encoded = stream.str();
        how->write(how->context, encoded.data(), encoded.size());
    });
}
