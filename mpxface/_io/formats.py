"""Tell what kind of file something is, by its name and its first bytes."""

import enum
import re
from typing import NamedTuple

#: How many of a file's first bytes `format_of` needs.
HEAD_BYTES = 64


class Content(enum.Enum):
    """What a file is to someone who is looking for photos."""

    PICTURE = enum.auto()
    ARCHIVE = enum.auto()
    VIDEO = enum.auto()
    OTHER = enum.auto()


class Format(NamedTuple):
    """A file format. Only a signature that other files do not start with by chance is given."""

    name: str
    suffixes: str
    signature: bytes | None = None
    kind: Content = Content.PICTURE


JPEG_XL = Format("JPEG XL", "jxl", rb"\xff\x0a|\0\0\0\x0cJXL ")
HEIC = Format("HEIC", "heic heif hif", rb"....ftyp(hei[cxms]|hev[cxms]|m[is]f1(?!.*avi[fs]))")
# Most cameras' files start as any TIFF does.
CAMERA_RAW = Format(
    "camera RAW",
    "3fr arw cr2 cr3 crw dcr dng erf fff gpr iiq k25 kdc mef mos mrw nef nrw orf ori pef raf raw "
    "rw2 rwl sr2 srf srw x3f",
    rb"II\*\0....CR|....ftypcrx |II\x1a\0\0\0HEAP|FUJIFILM|IIR[OS]|MMOR|IIU\0|\0MRM|FOVb",
)
TIFF = Format("TIFF", "tif tiff", rb"II[*+]\0|MM\0[*+]")
PDF = Format("PDF", "pdf", rb"%PDF-", Content.OTHER)

#: Named as in Pillow, which can tell them by their content. Its others run outside programs.
BY_CONTENT = (
    Format("JPEG", "jpg jpeg jpe jfif jif mpo", rb"\xff\xd8\xff"),
    Format("PNG", "png apng", rb"\x89PNG"),
    Format("PPM", "pbm pgm ppm pnm pfm"),
    Format("GIF", "gif", rb"GIF8[79]a"),
    Format("BMP", "bmp"),
    TIFF,
    Format("WEBP", "webp", rb"RIFF....WEBP"),
    Format("JPEG2000", "jp2 j2k j2c jpc jpf jpx", rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51"),
    Format("AVIF", "avif avifs", rb"....ftyp.*avi[fs]"),
    Format("PSD", "psd psb", rb"8BPS\0"),
    Format("QOI", "qoi", rb"qoif"),
)
#: Pillow reads these too, but would take other files for them.
BY_SUFFIX = (
    Format("TGA", "tga"),
    Format("PCX", "pcx"),
    Format("DDS", "dds"),
    Format("DIB", "dib"),
    Format("ICO", "ico"),
    Format("SGI", "sgi rgb rgba bw"),
    Format("SUN", "ras"),
    Format("XBM", "xbm"),
    Format("XPM", "xpm"),
)
#: Pictures that nothing here can decode.
UNREADABLE = (
    Format("GIMP", "xcf", rb"gimp xcf"),
    Format("OpenEXR", "exr", rb"v/1\x01"),
    Format("Radiance HDR", "hdr", rb"#\?(RADIANCE|RGBE)"),
    Format("JPEG XR", "jxr wdp hdp", rb"II\xbc\x01"),
    *(
        Format(suffix.upper(), suffix)
        for suffix in re.findall(
            r"\w+",
            "afphoto bpg cin dcm djvu dpx emf eps fits flif icns iff jls jng kra lbm miff mng ora "
            "pam pcd pct pict pspimage sun svg svgz wbmp wmf xwd",
        )
    ),
)
_FORMATS = (
    CAMERA_RAW,
    HEIC,
    JPEG_XL,
    *BY_CONTENT,
    *BY_SUFFIX,
    *UNREADABLE,
    PDF,
    Format("audio", "m4a m4b", rb"....ftypM4[AB] ", Content.OTHER),
    Format(
        "video",
        "3g2 3gp asf avi dv flv lrv m2ts m4v mkv mov mp4 mpeg mpg mts mxf ogv vob webm wmv",
        rb"....(ftyp|moov)|RIFF....AVI |\x1aE\xdf\xa3",
        Content.VIDEO,
    ),
    Format("archive", "7z cbr cbz rar tar tbz tbz2 tgz txz tzst zip", kind=Content.ARCHIVE),
)
_BY_SUFFIX = {suffix: each for each in _FORMATS for suffix in each.suffixes.split()}
_COMPRESSED = re.compile(r"\.(bz2|gz|xz|z|zst|001)$", re.IGNORECASE)


def suffix_of(name: str) -> str:
    """Return what follows the last dot of a file's own name, in lower case."""
    _, dot, suffix = name.rpartition(".")
    return suffix.lower() if dot and suffix.isalnum() else ""


def format_by_name(name: str) -> Format | None:
    """Return the format that a file's name claims. A compressed picture counts as an archive."""
    if found := _BY_SUFFIX.get(suffix_of(name)):
        return found
    inner = _BY_SUFFIX.get(suffix_of(_COMPRESSED.sub("", name)))
    return _BY_SUFFIX["zip"] if inner and inner.kind in (Content.PICTURE, Content.ARCHIVE) else None


def format_of(name: str, head: bytes) -> Format | None:
    """Return the format of a file that starts with `head`. Its content outranks its name."""
    claimed = format_by_name(name)
    for each in _FORMATS:
        if each.signature and re.match(each.signature, head, re.DOTALL):
            return claimed if (each, claimed) == (TIFF, CAMERA_RAW) else each
    return claimed


def has_image_suffix(name: str) -> bool:
    """Tell whether a name says that it is a picture, so that failing to read it is an error."""
    found = _BY_SUFFIX.get(suffix_of(name))
    return found is not None and found.kind is Content.PICTURE
