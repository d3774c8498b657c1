#include "engine/runtimes/python/machinery.h"

#include <glib.h>

/* How the functions start in which those libraries spend their time. */
static const char *const library_prefixes[] = {
    /* zlib */
    "adler32",
    "build_tree",
    "compress_block",
    "crc32",
    "deflate",
    "fill_window",
    "inflate",
    "longest_match",
    "pqdownheap",
    "send_tree",
    "slide_hash",
    "_tr_",
    "zng_",
    /* bzip2, xz and Zstandard */
    "BZ2_",
    "fallbackSort",
    "generateMTFValues",
    "mainGtU",
    "mainSort",
    "sendMTFValues",
    "lzma_",
    "lzma2_",
    "bt_find_func",
    "bt_skip_func",
    "hc_find_func",
    "FSE_",
    "HUF_",
    "ZSTD_",
    /* Expat */
    "XML_",
    "PyExpat_",
    "big2_",
    "doContent",
    "doProlog",
    "little2_",
    "normal_",
    "storeAtts",
    /* OpenSSL and HACL* */
    "AES_",
    "ASN1_",
    "BIO_",
    "BN_",
    "CRYPTO_",
    "ChaCha20_",
    "EC_",
    "EVP_Cipher",
    "EVP_Decrypt",
    "EVP_Digest",
    "EVP_Encrypt",
    "KeccakF1600",
    "OPENSSL_",
    "RSA_",
    "SHA1_",
    "SHA256_",
    "SHA512_",
    "SSL_",
    "X509_",
    "aesni_",
    "bn_",
    "ecp_",
    "gcm_",
    "md5_block",
    "ossl_",
    "poly1305_",
    "rsaz_",
    "sha1_block",
    "sha256_block",
    "sha512_block",
    "ssl3_",
    "tls1_",
    "tls13_",
    "x25519_",
    "Hacl_",
    "_Py_LibHacl_",
    "python_hashlib_Hacl_",
    /* SQLite */
    "sqlite3",
    "balance_",
    "btree",
    "pager",
    "pcache",
    "vdbe",
    /* libmpdec, libffi, Tcl and Tk */
    "mpd_",
    "_mpd_",
    "ffi_",
    "Tcl",
    "Tk_",
};

bool python_is_machinery(const char *symbol)
{
    for (size_t i = 0; symbol && i < G_N_ELEMENTS(library_prefixes); i++)
        if (*symbol == *library_prefixes[i] && g_str_has_prefix(symbol, library_prefixes[i]))
            return false;
    return true;
}
