// Second names for the layouts of format_tags.h, as X(alias, tag).
//
// Their letters name the axes by role. Data: batch `n`, channels `c`, space `dhw`, time `t`.
// Weights: groups `g`, outputs `o`, inputs `i`. Recurrent: layers `l`, directions `d`, gates `g`.
#pragma once

// clang-format off
#define TILEDNN_FORMAT_TAG_ALIASES(X) \
  X(x, a) X(nc, ab) X(cn, ba) X(tn, ab) X(nt, ba) X(ncw, abc) X(nwc, acb) X(nchw, abcd) \
  X(nhwc, acdb) X(chwn, bcda) X(ncdhw, abcde) X(ndhwc, acdeb) X(oi, ab) X(io, ba) X(oiw, abc) \
  X(owi, acb) X(wio, cba) X(woi, cab) X(iwo, bca) X(oihw, abcd) X(hwio, cdba) X(hwoi, cdab) \
  X(ohwi, acdb) X(ihwo, bcda) X(iohw, bacd) X(oidhw, abcde) X(iodhw, bacde) X(dhwio, cdeba) \
  X(dhwoi, cdeab) X(odhwi, acdeb) X(idhwo, bcdea) X(goiw, abcd) X(gowi, abdc) X(wigo, dcab) \
  X(goihw, abcde) X(gohwi, abdec) X(hwigo, decab) X(giohw, acbde) X(goidhw, abcdef) \
  X(godhwi, abdefc) X(giodhw, acbdef) X(dhwigo, defcab) X(tnc, abc) X(ntc, bac) X(ldnc, abcd) \
  X(ldigo, abcde) X(ldgoi, abdec) X(ldio, abcd) X(ldoi, abdc) X(ldgo, abcd) X(ldOi16o, abDc16d) \
  X(ldOi32o, abDc32d) X(ldOI16o4i, abDC16d4c) X(ldOI32o4i, abDC32d4c) X(ldIo32i, abCd32c) \
  X(ldgOi16o, abdEc16e) X(ldgOI16o4i, abdEC16e4c) X(ldgOi32o, abdEc32e) X(ldgOI32o2i, abdEC32e2c) \
  X(ldgOI32o4i, abdEC32e4c) X(ldgOI64o2i, abdEC64e2c) X(ldgOI64o4i, abdEC64e4c) \
  X(ldgIo16i, abdCe16c) X(ldgIo32i, abdCe32c) X(ldgIO32i2o, abdCE32c2e) X(nCdhw32c, aBcde32b) \
  X(nCdhw16c, aBcde16b) X(nCdhw4c, aBcde4b) X(nCdhw8c, aBcde8b) X(nChw32c, aBcd32b) \
  X(nChw16c, aBcd16b) X(nChw4c, aBcd4b) X(nChw8c, aBcd8b) X(nCw32c, aBc32b) X(nCw16c, aBc16b) \
  X(nCw4c, aBc4b) X(nCw8c, aBc8b) X(NCw16n16c, ABc16a16b) X(NCdhw16n16c, ABcde16a16b) \
  X(NChw16n16c, ABcd16a16b) X(NCw32n16c, ABc32a16b) X(NChw32n16c, ABcd32a16b) \
  X(NChw16n32c, ABcd16a32b) X(NCdhw32n16c, ABcde32a16b) X(NCw32n32c, ABc32a32b) \
  X(NChw32n32c, ABcd32a32b) X(NCdhw32n32c, ABcde32a32b) X(OI16i16o, AB16b16a) \
  X(OI16i32o, AB16b32a) X(OI16i48o, AB16b48a) X(OI16i64o, AB16b64a) X(OI8i8o2i, AB8b8a2b) \
  X(OI8i16o2i, AB8b16a2b) X(OI8i24o2i, AB8b24a2b) X(OI8i32o2i, AB8b32a2b) X(OI8i64o2i, AB8b64a2b) \
  X(OI4i8o4i, AB4b8a4b) X(OI4i16o4i, AB4b16a4b) X(OI4i24o4i, AB4b24a4b) X(OI4i32o4i, AB4b32a4b) \
  X(OI4i64o4i, AB4b64a4b) X(OI16i16o4i, AB16b16a4b) X(OI8i32o, AB8b32a) X(OI8i24o, AB8b24a) \
  X(OI8i16o, AB8b16a) X(OI8i8o, AB8b8a) X(IOw4o4i, BAc4a4b) X(IOw8o8i, BAc8a8b) \
  X(IOw16o16i, BAc16a16b) X(IOw16i16o, BAc16b16a) X(OIw16i16o, ABc16b16a) X(OwI16i16o, AcB16b16a) \
  X(OIw16i32o, ABc16b32a) X(OwI16i32o, AcB16b32a) X(OIw16i48o, ABc16b48a) X(OwI16i48o, AcB16b48a) \
  X(OIw16i64o, ABc16b64a) X(OwI16i64o, AcB16b64a) X(OIw16o16i, ABc16a16b) X(Oiw16o, Abc16a) \
  X(Oiw32o, Abc32a) X(OIw4i8o4i, ABc4b8a4b) X(OwI4i8o4i, AcB4b8a4b) X(OIw4i16o4i, ABc4b16a4b) \
  X(OwI4i16o4i, AcB4b16a4b) X(OIw4i24o4i, ABc4b24a4b) X(OwI4i24o4i, AcB4b24a4b) \
  X(OIw4i32o4i, ABc4b32a4b) X(OwI4i32o4i, AcB4b32a4b) X(OIw4i64o4i, ABc4b64a4b) \
  X(OwI4i64o4i, AcB4b64a4b) X(OIw2i8o4i, ABc2b8a4b) X(OIw16i16o4i, ABc16b16a4b) \
  X(OIw16i16o2i, ABc16b16a2b) X(OIw16o16i2o, ABc16a16b2a) X(OIw4i4o, ABc4b4a) X(OIw4o4i, ABc4a4b) \
  X(Oiw4o, Abc4a) X(Oiw8o, Abc8a) X(OIw8i8o2i, ABc8b8a2b) X(OwI8i8o2i, AcB8b8a2b) \
  X(OIw8i16o2i, ABc8b16a2b) X(OwI8i16o2i, AcB8b16a2b) X(OIw8i24o2i, ABc8b24a2b) \
  X(OwI8i24o2i, AcB8b24a2b) X(OIw8i32o2i, ABc8b32a2b) X(OwI8i32o2i, AcB8b32a2b) \
  X(OIw8i64o2i, ABc8b64a2b) X(OwI8i64o2i, AcB8b64a2b) X(OIw8i8o, ABc8b8a) X(OwI8i8o, AcB8b8a) \
  X(OIw8o16i2o, ABc8a16b2a) X(IOw8o16i2o, BAc8a16b2a) X(OIw8o8i, ABc8a8b) X(OIw8o4i, ABc8a4b) \
  X(Owi16o, Acb16a) X(OwI16o2i, AcB16a2b) X(OwI16o4i, AcB16a4b) X(Iwo8i, Bca8b) \
  X(IwO8i2o, BcA8b2a) X(IwO8i4o, BcA8b4a) X(Iwo16i, Bca16b) X(IwO16i2o, BcA16b2a) \
  X(IwO16i4o, BcA16b4a) X(Iwo24i, Bca24b) X(IwO24i2o, BcA24b2a) X(IwO24i4o, BcA24b4a) \
  X(Owi4o, Acb4a) X(Owi8o, Acb8a) X(OwI8o2i, AcB8a2b) X(OIw8i32o, ABc8b32a) X(OwI8i32o, AcB8b32a) \
  X(OIw8i24o, ABc8b24a) X(OwI8i24o, AcB8b24a) X(OIw8i16o, ABc8b16a) X(OwI8i16o, AcB8b16a) \
  X(OwI8o4i, AcB8a4b) X(IOhw16i16o, BAcd16b16a) X(IOhw4o4i, BAcd4a4b) X(IOhw8o8i, BAcd8a8b) \
  X(IOhw16o16i, BAcd16a16b) X(Ohwi16o, Acdb16a) X(OhwI16o2i, AcdB16a2b) X(OhwI16o4i, AcdB16a4b) \
  X(Ihwo8i, Bcda8b) X(IhwO8i2o, BcdA8b2a) X(IhwO8i4o, BcdA8b4a) X(Ihwo16i, Bcda16b) \
  X(IhwO16i2o, BcdA16b2a) X(IhwO16i4o, BcdA16b4a) X(Ihwo24i, Bcda24b) X(IhwO24i2o, BcdA24b2a) \
  X(IhwO24i4o, BcdA24b4a) X(Ohwi24o, Acdb24a) X(Ohwi32o, Acdb32a) X(Ohwi4o, Acdb4a) \
  X(Ohwi8o, Acdb8a) X(OhwI8o2i, AcdB8a2b) X(OhwI8o4i, AcdB8a4b) X(OIhw16i16o, ABcd16b16a) \
  X(OhwI16i16o, AcdB16b16a) X(OIhw16i32o, ABcd16b32a) X(OhwI16i32o, AcdB16b32a) \
  X(OIhw16i48o, ABcd16b48a) X(OhwI16i48o, AcdB16b48a) X(OIhw16i64o, ABcd16b64a) \
  X(OhwI16i64o, AcdB16b64a) X(OIhw16o16i, ABcd16a16b) X(Oihw16o, Abcd16a) X(Oihw32o, Abcd32a) \
  X(OIhw4i8o4i, ABcd4b8a4b) X(OhwI4i8o4i, AcdB4b8a4b) X(OIhw4i16o4i, ABcd4b16a4b) \
  X(OhwI4i16o4i, AcdB4b16a4b) X(OIhw4i24o4i, ABcd4b24a4b) X(OhwI4i24o4i, AcdB4b24a4b) \
  X(OIhw4i32o4i, ABcd4b32a4b) X(OhwI4i32o4i, AcdB4b32a4b) X(OIhw4i64o4i, ABcd4b64a4b) \
  X(OhwI4i64o4i, AcdB4b64a4b) X(OIhw16i16o4i, ABcd16b16a4b) X(OIhw16i16o2i, ABcd16b16a2b) \
  X(OIhw16o16i2o, ABcd16a16b2a) X(OIhw4i4o, ABcd4b4a) X(OIhw4o4i, ABcd4a4b) X(Oihw4o, Abcd4a) \
  X(Oihw8o, Abcd8a) X(OIhw8i8o2i, ABcd8b8a2b) X(OhwI8i8o2i, AcdB8b8a2b) \
  X(OIhw8i16o2i, ABcd8b16a2b) X(OhwI8i16o2i, AcdB8b16a2b) X(OIhw8i32o2i, ABcd8b32a2b) \
  X(OhwI8i32o2i, AcdB8b32a2b) X(OIhw8i24o2i, ABcd8b24a2b) X(OhwI8i24o2i, AcdB8b24a2b) \
  X(OIhw8i64o2i, ABcd8b64a2b) X(OhwI8i64o2i, AcdB8b64a2b) X(OIhw8i8o, ABcd8b8a) \
  X(OhwI8i8o, AcdB8b8a) X(OIhw8o16i2o, ABcd8a16b2a) X(OIhw2i8o4i, ABcd2b8a4b) \
  X(IOhw8o16i2o, BAcd8a16b2a) X(OIhw8o8i, ABcd8a8b) X(OIhw8o4i, ABcd8a4b) X(Owhi16o, Adcb16a) \
  X(OIhw8i32o, ABcd8b32a) X(OhwI8i32o, AcdB8b32a) X(OIhw8i24o, ABcd8b24a) X(OhwI8i24o, AcdB8b24a) \
  X(OIhw8i16o, ABcd8b16a) X(OhwI8i16o, AcdB8b16a) X(Odhwi16o, Acdeb16a) X(OdhwI16o2i, AcdeB16a2b) \
  X(OdhwI16o4i, AcdeB16a4b) X(Idhwo8i, Bcdea8b) X(IdhwO8i2o, BcdeA8b2a) X(IdhwO8i4o, BcdeA8b4a) \
  X(Idhwo16i, Bcdea16b) X(IdhwO16i2o, BcdeA16b2a) X(IdhwO16i4o, BcdeA16b4a) X(Idhwo24i, Bcdea24b) \
  X(IdhwO24i2o, BcdeA24b2a) X(IdhwO24i4o, BcdeA24b4a) X(Odhwi4o, Acdeb4a) X(Odhwi8o, Acdeb8a) \
  X(OdhwI8o2i, AcdeB8a2b) X(OdhwI8o4i, AcdeB8a4b) X(Odwhi16o, Acedb16a) \
  X(OIdhw16i16o, ABcde16b16a) X(OdhwI16i16o, AcdeB16b16a) X(OIdhw16i32o, ABcde16b32a) \
  X(OdhwI16i32o, AcdeB16b32a) X(OIdhw16i48o, ABcde16b48a) X(OdhwI16i48o, AcdeB16b48a) \
  X(OIdhw16i64o, ABcde16b64a) X(OdhwI16i64o, AcdeB16b64a) X(OIdhw16o16i, ABcde16a16b) \
  X(Oidhw16o, Abcde16a) X(Oidhw32o, Abcde32a) X(OIdhw4i4o, ABcde4b4a) X(OIdhw4o4i, ABcde4a4b) \
  X(Oidhw4o, Abcde4a) X(Oidhw8o, Abcde8a) X(OIdhw8i8o2i, ABcde8b8a2b) X(OdhwI8i8o2i, AcdeB8b8a2b) \
  X(OIdhw8i16o2i, ABcde8b16a2b) X(OdhwI8i16o2i, AcdeB8b16a2b) X(OIdhw8i32o2i, ABcde8b32a2b) \
  X(OdhwI8i32o2i, AcdeB8b32a2b) X(OIdhw8i24o2i, ABcde8b24a2b) X(OdhwI8i24o2i, AcdeB8b24a2b) \
  X(OIdhw8i64o2i, ABcde8b64a2b) X(OdhwI8i64o2i, AcdeB8b64a2b) X(OIdhw8i8o, ABcde8b8a) \
  X(OdhwI8i8o, AcdeB8b8a) X(OIdhw8o16i2o, ABcde8a16b2a) X(IOdhw8o16i2o, BAcde8a16b2a) \
  X(OIdhw4i8o4i, ABcde4b8a4b) X(OdhwI4i8o4i, AcdeB4b8a4b) X(OIdhw4i16o4i, ABcde4b16a4b) \
  X(OdhwI4i16o4i, AcdeB4b16a4b) X(OIdhw4i24o4i, ABcde4b24a4b) X(OdhwI4i24o4i, AcdeB4b24a4b) \
  X(OIdhw4i32o4i, ABcde4b32a4b) X(OdhwI4i32o4i, AcdeB4b32a4b) X(OIdhw4i64o4i, ABcde4b64a4b) \
  X(OdhwI4i64o4i, AcdeB4b64a4b) X(OIdhw16i16o4i, ABcde16b16a4b) X(OIdhw16i16o2i, ABcde16b16a2b) \
  X(OIdhw2i8o4i, ABcde2b8a4b) X(OIdhw8o8i, ABcde8a8b) X(OIdhw8o4i, ABcde8a4b) \
  X(IOdhw16i16o, BAcde16b16a) X(OIdhw4o8i8o4i, ABcde4a8b8a4b) X(IOdhw4o4i, BAcde4a4b) \
  X(IOdhw8o8i, BAcde8a8b) X(IOdhw16o16i, BAcde16a16b) X(OIdhw16o16i2o, ABcde16a16b2a) \
  X(OIdhw8i32o, ABcde8b32a) X(OdhwI8i32o, AcdeB8b32a) X(OIdhw8i24o, ABcde8b24a) \
  X(OdhwI8i24o, AcdeB8b24a) X(OIdhw8i16o, ABcde8b16a) X(OdhwI8i16o, AcdeB8b16a) \
  X(Goiw16g, Abcd16a) X(Goiw8g, Abcd8a) X(Goiw4g, Abcd4a) X(gIOw4o4i, aCBd4b4c) \
  X(gIOw8o8i, aCBd8b8c) X(gIOw16o16i, aCBd16b16c) X(gIOw16i16o, aCBd16c16b) \
  X(gOIw16i16o, aBCd16c16b) X(gOIw16o16i, aBCd16b16c) X(gOiw16o, aBcd16b) X(gOiw32o, aBcd32b) \
  X(gOIw4i16o4i, aBCd4c16b4c) X(gOIw2i8o4i, aBCd2c8b4c) X(gOIw16i16o4i, aBCd16c16b4c) \
  X(gOIw16i16o2i, aBCd16c16b2c) X(gOIw16o16i2o, aBCd16b16c2b) X(gOIw4i4o, aBCd4c4b) \
  X(gOIw4o4i, aBCd4b4c) X(gOiw4o, aBcd4b) X(gOiw8o, aBcd8b) X(gOIw8i16o2i, aBCd8c16b2c) \
  X(gOIw8i8o, aBCd8c8b) X(gOIw8o16i2o, aBCd8b16c2b) X(gIOw8o16i2o, aCBd8b16c2b) \
  X(gOIw8o8i, aBCd8b8c) X(gOIw8o4i, aBCd8b4c) X(gOwi16o, aBdc16b) X(gOwI16o2i, aBdC16b2c) \
  X(gOwI16o4i, aBdC16b4c) X(gIwo8i, aCdb8c) X(gIwO8i2o, aCdB8c2b) X(gIwO8i4o, aCdB8c4b) \
  X(gIwo16i, aCdb16c) X(gIwO16i2o, aCdB16c2b) X(gIwO16i4o, aCdB16c4b) X(gIwo24i, aCdb24c) \
  X(gIwO24i2o, aCdB24c2b) X(gIwO24i4o, aCdB24c4b) X(gOwi4o, aBdc4b) X(gOwi8o, aBdc8b) \
  X(gOwI8o2i, aBdC8b2c) X(gOwI8o4i, aBdC8b4c) X(Goiw32g, Abcd32a) X(gOIw2i4o2i, aBCd2c4b2c) \
  X(gOIw2o4i2o, aBCd2b4c2b) X(gOIw4i8o2i, aBCd4c8b2c) X(gOIw4o8i2o, aBCd4b8c2b) X(goIw4i, abCd4c) \
  X(goIw32i, abCd32c) X(gIOhw16i16o, aCBde16c16b) X(gIOhw4o4i, aCBde4b4c) X(gIOhw8o8i, aCBde8b8c) \
  X(gIOhw16o16i, aCBde16b16c) X(gOhwi16o, aBdec16b) X(gOhwI16o2i, aBdeC16b2c) \
  X(gOhwI16o4i, aBdeC16b4c) X(gIhwo8i, aCdeb8c) X(gIhwO8i2o, aCdeB8c2b) X(gIhwO8i4o, aCdeB8c4b) \
  X(gIhwo16i, aCdeb16c) X(gIhwO16i2o, aCdeB16c2b) X(gIhwO16i4o, aCdeB16c4b) X(gIhwo24i, aCdeb24c) \
  X(gIhwO24i2o, aCdeB24c2b) X(gIhwO24i4o, aCdeB24c4b) X(gOhwi32o, aBdec32b) X(gOhwi24o, aBdec24b) \
  X(gOhwI24o2i, aBdeC24b2c) X(gOhwI24o4i, aBdeC24b4c) X(gOhwi4o, aBdec4b) X(gOhwi8o, aBdec8b) \
  X(gOhwI8o2i, aBdeC8b2c) X(gOhwI8o4i, aBdeC8b4c) X(Goihw16g, Abcde16a) \
  X(gOIhw16i16o, aBCde16c16b) X(gOIhw16o16i, aBCde16b16c) X(gOihw16o, aBcde16b) \
  X(gOihw32o, aBcde32b) X(gOIhw2i8o4i, aBCde2c8b4c) X(gOIhw4i16o4i, aBCde4c16b4c) \
  X(gOIhw16i16o4i, aBCde16c16b4c) X(gOIhw16i16o2i, aBCde16c16b2c) X(gOIhw16o16i2o, aBCde16b16c2b) \
  X(gOIhw4i4o, aBCde4c4b) X(gOIhw4o4i, aBCde4b4c) X(gOihw4o, aBcde4b) X(gOihw8o, aBcde8b) \
  X(Goihw8g, Abcde8a) X(Goihw4g, Abcde4a) X(gOIhw8i16o2i, aBCde8c16b2c) X(gOIhw8i8o, aBCde8c8b) \
  X(gOIhw8o16i2o, aBCde8b16c2b) X(gIOhw8o16i2o, aCBde8b16c2b) X(gOIhw8o8i, aBCde8b8c) \
  X(gOIhw8o4i, aBCde8b4c) X(Goihw32g, Abcde32a) X(gOwhi16o, aBedc16b) X(goIhw4i, abCde4c) \
  X(goIhw32i, abCde32c) X(OIw4o8i8o4i, ABc4a8b8a4b) X(OIhw4o8i8o4i, ABcd4a8b8a4b) \
  X(IOw4i8o8i4o, BAc4b8a8b4a) X(IOhw4i8o8i4o, BAcd4b8a8b4a) X(IOdhw4i8o8i4o, BAcde4b8a8b4a) \
  X(OIhw2o8i8o2i, ABcd2a8b8a2b) X(gOIw4o8i8o4i, aBCd4b8c8b4c) X(gOIhw4o8i8o4i, aBCde4b8c8b4c) \
  X(gOIdhw4o8i8o4i, aBCdef4b8c8b4c) X(gIOw4i8o8i4o, aCBd4c8b8c4b) X(gIOhw4i8o8i4o, aCBde4c8b8c4b) \
  X(gIOdhw4i8o8i4o, aCBdef4c8b8c4b) X(gOIhw2o8i8o2i, aBCde2b8c8b2c) X(gOIhw2i4o2i, aBCde2c4b2c) \
  X(gOIhw2o4i2o, aBCde2b4c2b) X(gOIhw4i8o2i, aBCde4c8b2c) X(gOIhw4o8i2o, aBCde4b8c2b) \
  X(gIOdhw16i16o, aCBdef16c16b) X(gIOdhw4o4i, aCBdef4b4c) X(gIOdhw8o8i, aCBdef8b8c) \
  X(gIOdhw16o16i, aCBdef16b16c) X(gOdhwi16o, aBdefc16b) X(gOdhwI16o2i, aBdefC16b2c) \
  X(gOdhwI16o4i, aBdefC16b4c) X(gIdhwo8i, aCdefb8c) X(gIdhwO8i2o, aCdefB8c2b) \
  X(gIdhwO8i4o, aCdefB8c4b) X(gIdhwo16i, aCdefb16c) X(gIdhwO16i2o, aCdefB16c2b) \
  X(gIdhwO16i4o, aCdefB16c4b) X(gIdhwo24i, aCdefb24c) X(gIdhwO24i2o, aCdefB24c2b) \
  X(gIdhwO24i4o, aCdefB24c4b) X(gOdhwi4o, aBdefc4b) X(gOdhwi8o, aBdefc8b) \
  X(gOdhwI8o2i, aBdefC8b2c) X(gOdhwI8o4i, aBdefC8b4c) X(gOdwhi16o, aBdfec16b) \
  X(gOIdhw16i16o, aBCdef16c16b) X(gOIdhw4i16o4i, aBCdef4c16b4c) X(gOIdhw16i16o4i, aBCdef16c16b4c) \
  X(gOIdhw2i8o4i, aBCdef2c8b4c) X(gOIdhw16i16o2i, aBCdef16c16b2c) X(gOIdhw16o16i, aBCdef16b16c) \
  X(gOIdhw16o16i2o, aBCdef16b16c2b) X(gOidhw16o, aBcdef16b) X(gOidhw32o, aBcdef32b) \
  X(gOIdhw4i4o, aBCdef4c4b) X(gOIdhw4o4i, aBCdef4b4c) X(gOidhw4o, aBcdef4b) X(gOidhw8o, aBcdef8b) \
  X(gOIdhw8i16o2i, aBCdef8c16b2c) X(gOIdhw8i8o, aBCdef8c8b) X(gOIdhw8o16i2o, aBCdef8b16c2b) \
  X(gIOdhw8o16i2o, aCBdef8b16c2b) X(gOIdhw8o8i, aBCdef8b8c) X(gOIdhw8o4i, aBCdef8b4c) \
  X(Goidhw16g, Abcdef16a) X(Goidhw32g, Abcdef32a) X(gOIdhw2i4o2i, aBCdef2c4b2c) \
  X(gOIdhw4i8o2i, aBCdef4c8b2c) X(gOIdhw2o4i2o, aBCdef2b4c2b) X(gOIdhw4o8i2o, aBCdef4b8c2b) \
  X(goIdhw4i, abCdef4c) X(goIdhw32i, abCdef32c) X(Owi24o, Acb24a) X(OwI24o2i, AcB24a2b) \
  X(OwI24o4i, AcB24a4b) X(Owi32o, Acb32a) X(OwI32o2i, AcB32a2b) X(OwI32o4i, AcB32a4b) \
  X(Owi48o, Acb48a) X(OwI48o2i, AcB48a2b) X(OwI48o4i, AcB48a4b) X(Owi64o, Acb64a) \
  X(OwI64o2i, AcB64a2b) X(OwI64o4i, AcB64a4b) X(Iwo32i, Bca32b) X(IwO32i2o, BcA32b2a) \
  X(IwO32i4o, BcA32b4a) X(Iwo48i, Bca48b) X(IwO48i2o, BcA48b2a) X(IwO48i4o, BcA48b4a) \
  X(Iwo64i, Bca64b) X(IwO64i2o, BcA64b2a) X(IwO64i4o, BcA64b4a) X(wIo2i, cBa2b) X(wIo4i, cBa4b) \
  X(gOwi24o, aBdc24b) X(gOwI24o2i, aBdC24b2c) X(gOwI24o4i, aBdC24b4c) X(gOwi32o, aBdc32b) \
  X(gOwI32o2i, aBdC32b2c) X(gOwI32o4i, aBdC32b4c) X(gOwi48o, aBdc48b) X(gOwI48o2i, aBdC48b2c) \
  X(gOwI48o4i, aBdC48b4c) X(gOwi64o, aBdc64b) X(gOwI64o2i, aBdC64b2c) X(gOwI64o4i, aBdC64b4c) \
  X(gIwo32i, aCdb32c) X(gIwO32i2o, aCdB32c2b) X(gIwO32i4o, aCdB32c4b) X(gIwo48i, aCdb48c) \
  X(gIwO48i2o, aCdB48c2b) X(gIwO48i4o, aCdB48c4b) X(gIwo64i, aCdb64c) X(gIwO64i2o, aCdB64c2b) \
  X(gIwO64i4o, aCdB64c4b) X(gwio, adcb) X(gwIo2i, adCb2c) X(gwIo4i, adCb4c) X(OhwI24o, Acdb24a) \
  X(OhwI24o2i, AcdB24a2b) X(OhwI24o4i, AcdB24a4b) X(OhwI32o, Acdb32a) X(OhwI32o2i, AcdB32a2b) \
  X(OhwI32o4i, AcdB32a4b) X(Ohwi48o, Acdb48a) X(OhwI48o2i, AcdB48a2b) X(OhwI48o4i, AcdB48a4b) \
  X(Ohwi64o, Acdb64a) X(OhwI64o2i, AcdB64a2b) X(OhwI64o4i, AcdB64a4b) X(Ihwo32i, Bcda32b) \
  X(IhwO32i2o, BcdA32b2a) X(IhwO32i4o, BcdA32b4a) X(Ihwo48i, Bcda48b) X(IhwO48i2o, BcdA48b2a) \
  X(IhwO48i4o, BcdA48b4a) X(Ihwo64i, Bcda64b) X(IhwO64i2o, BcdA64b2a) X(IhwO64i4o, BcdA64b4a) \
  X(hwIo2i, cdBa2b) X(hwIo4i, cdBa4b) X(gOhwI24o, aBdec24b) X(gOhwI32o, aBdec32b) \
  X(gOhwI32o2i, aBdeC32b2c) X(gOhwI32o4i, aBdeC32b4c) X(gOhwi48o, aBdec48b) \
  X(gOhwI48o2i, aBdeC48b2c) X(gOhwI48o4i, aBdeC48b4c) X(gOhwi64o, aBdec64b) \
  X(gOhwI64o2i, aBdeC64b2c) X(gOhwI64o4i, aBdeC64b4c) X(gIhwo32i, aCdeb32c) \
  X(gIhwO32i2o, aCdeB32c2b) X(gIhwO32i4o, aCdeB32c4b) X(gIhwo48i, aCdeb48c) \
  X(gIhwO48i2o, aCdeB48c2b) X(gIhwO48i4o, aCdeB48c4b) X(gIhwo64i, aCdeb64c) \
  X(gIhwO64i2o, aCdeB64c2b) X(gIhwO64i4o, aCdeB64c4b) X(ghwio, adecb) X(ghwIo2i, adeCb2c) \
  X(ghwIo4i, adeCb4c) X(Odhwi24o, Acdeb24a) X(OdhwI24o2i, AcdeB24a2b) X(OdhwI24o4i, AcdeB24a4b) \
  X(Odhwi32o, Acdeb32a) X(OdhwI32o2i, AcdeB32a2b) X(OdhwI32o4i, AcdeB32a4b) X(Odhwi48o, Acdeb48a) \
  X(OdhwI48o2i, AcdeB48a2b) X(OdhwI48o4i, AcdeB48a4b) X(Odhwi64o, Acdeb64a) \
  X(OdhwI64o2i, AcdeB64a2b) X(OdhwI64o4i, AcdeB64a4b) X(Idhwo32i, Bcdea32b) \
  X(IdhwO32i2o, BcdeA32b2a) X(IdhwO32i4o, BcdeA32b4a) X(Idhwo48i, Bcdea48b) \
  X(IdhwO48i2o, BcdeA48b2a) X(IdhwO48i4o, BcdeA48b4a) X(Idhwo64i, Bcdea64b) \
  X(IdhwO64i2o, BcdeA64b2a) X(IdhwO64i4o, BcdeA64b4a) X(dhwIo2i, cdeBa2b) X(dhwIo4i, cdeBa4b) \
  X(gOdhwi24o, aBdefc24b) X(gOdhwI24o2i, aBdefC24b2c) X(gOdhwI24o4i, aBdefC24b4c) \
  X(gOdhwi32o, aBdefc32b) X(gOdhwI32o2i, aBdefC32b2c) X(gOdhwI32o4i, aBdefC32b4c) \
  X(gOdhwi48o, aBdefc48b) X(gOdhwI48o2i, aBdefC48b2c) X(gOdhwI48o4i, aBdefC48b4c) \
  X(gOdhwi64o, aBdefc64b) X(gOdhwI64o2i, aBdefC64b2c) X(gOdhwI64o4i, aBdefC64b4c) \
  X(gIdhwo32i, aCdefb32c) X(gIdhwO32i2o, aCdefB32c2b) X(gIdhwO32i4o, aCdefB32c4b) \
  X(gIdhwo48i, aCdefb48c) X(gIdhwO48i2o, aCdefB48c2b) X(gIdhwO48i4o, aCdefB48c4b) \
  X(gIdhwo64i, aCdefb64c) X(gIdhwO64i2o, aCdefB64c2b) X(gIdhwO64i4o, aCdefB64c4b) \
  X(gdhwio, adefcb) X(gdhwIo2i, adefCb2c) X(gdhwIo4i, adefCb4c) X(OI16i32o4i, AB16b32a4b) \
  X(OI16i48o4i, AB16b48a4b) X(OI16i64o4i, AB16b64a4b) X(OI16i16o2i, AB16b16a2b) \
  X(OI16i32o2i, AB16b32a2b) X(OI16i48o2i, AB16b48a2b) X(OI16i64o2i, AB16b64a2b) \
  X(OIw16i32o4i, ABc16b32a4b) X(OIw16i48o4i, ABc16b48a4b) X(OIw16i64o4i, ABc16b64a4b) \
  X(OIw16i32o2i, ABc16b32a2b) X(OIw16i48o2i, ABc16b48a2b) X(OIw16i64o2i, ABc16b64a2b) \
  X(OIhw16i32o4i, ABcd16b32a4b) X(OIhw16i48o4i, ABcd16b48a4b) X(OIhw16i64o4i, ABcd16b64a4b) \
  X(OIhw16i32o2i, ABcd16b32a2b) X(OIhw16i48o2i, ABcd16b48a2b) X(OIhw16i64o2i, ABcd16b64a2b) \
  X(OIdhw16i32o4i, ABcde16b32a4b) X(OIdhw16i48o4i, ABcde16b48a4b) X(OIdhw16i64o4i, ABcde16b64a4b) \
  X(OIdhw16i32o2i, ABcde16b32a2b) X(OIdhw16i48o2i, ABcde16b48a2b) X(OIdhw16i64o2i, ABcde16b64a2b) \
  X(OwI16i16o2i, AcB16b16a2b) X(OwI16i16o4i, AcB16b16a4b) X(OhwI16i16o2i, AcdB16b16a2b) \
  X(OhwI16i16o4i, AcdB16b16a4b) X(OdhwI16i16o2i, AcdeB16b16a2b) X(OdhwI16i16o4i, AcdeB16b16a4b) \
  X(IwO16o16i2o, BcA16a16b2a) X(IwO16o16i4o, BcA16a16b4a) X(IhwO16o16i2o, BcdA16a16b2a) \
  X(IhwO16o16i4o, BcdA16a16b4a) X(IdhwO16o16i2o, BcdeA16a16b2a) X(IdhwO16o16i4o, BcdeA16a16b4a) \
  X(gOwI16i16o2i, aBdC16c16b2c) X(gOwI16i16o4i, aBdC16c16b4c) X(gOhwI16i16o2i, aBdeC16c16b2c) \
  X(gOhwI16i16o4i, aBdeC16c16b4c) X(gOdhwI16i16o2i, aBdefC16c16b2c) \
  X(gOdhwI16i16o4i, aBdefC16c16b4c) X(gIwO16o16i2o, aCdB16b16c2b) X(gIwO16o16i4o, aCdB16b16c4b) \
  X(gIhwO16o16i2o, aCdeB16b16c2b) X(gIhwO16o16i4o, aCdeB16b16c4b) \
  X(gIdhwO16o16i2o, aCdefB16b16c2b) X(gIdhwO16o16i4o, aCdefB16b16c4b) X(OwI16i32o2i, AcB16b32a2b) \
  X(OwI16i32o4i, AcB16b32a4b) X(OwI16i48o2i, AcB16b48a2b) X(OwI16i48o4i, AcB16b48a4b) \
  X(OwI16i64o2i, AcB16b64a2b) X(OwI16i64o4i, AcB16b64a4b) X(IwO16o32i2o, BcA16a32b2a) \
  X(IwO16o32i4o, BcA16a32b4a) X(IwO16o48i2o, BcA16a48b2a) X(IwO16o48i4o, BcA16a48b4a) \
  X(IwO16o64i2o, BcA16a64b2a) X(IwO16o64i4o, BcA16a64b4a) X(gOwI16i32o2i, aBdC16c32b2c) \
  X(gOwI16i32o4i, aBdC16c32b4c) X(gOwI16i48o2i, aBdC16c48b2c) X(gOwI16i48o4i, aBdC16c48b4c) \
  X(gOwI16i64o2i, aBdC16c64b2c) X(gOwI16i64o4i, aBdC16c64b4c) X(gIwO16o32i2o, aCdB16b32c2b) \
  X(gIwO16o32i4o, aCdB16b32c4b) X(gIwO16o48i2o, aCdB16b48c2b) X(gIwO16o48i4o, aCdB16b48c4b) \
  X(gIwO16o64i2o, aCdB16b64c2b) X(gIwO16o64i4o, aCdB16b64c4b) X(OhwI16i32o2i, AcdB16b32a2b) \
  X(OhwI16i32o4i, AcdB16b32a4b) X(OhwI16i48o2i, AcdB16b48a2b) X(OhwI16i48o4i, AcdB16b48a4b) \
  X(OhwI16i64o2i, AcdB16b64a2b) X(OhwI16i64o4i, AcdB16b64a4b) X(IhwO16o32i2o, BcdA16a32b2a) \
  X(IhwO16o32i4o, BcdA16a32b4a) X(IhwO16o48i2o, BcdA16a48b2a) X(IhwO16o48i4o, BcdA16a48b4a) \
  X(IhwO16o64i2o, BcdA16a64b2a) X(IhwO16o64i4o, BcdA16a64b4a) X(gOhwI16i32o2i, aBdeC16c32b2c) \
  X(gOhwI16i32o4i, aBdeC16c32b4c) X(gOhwI16i48o2i, aBdeC16c48b2c) X(gOhwI16i48o4i, aBdeC16c48b4c) \
  X(gOhwI16i64o2i, aBdeC16c64b2c) X(gOhwI16i64o4i, aBdeC16c64b4c) X(gIhwO16o32i2o, aCdeB16b32c2b) \
  X(gIhwO16o32i4o, aCdeB16b32c4b) X(gIhwO16o48i2o, aCdeB16b48c2b) X(gIhwO16o48i4o, aCdeB16b48c4b) \
  X(gIhwO16o64i2o, aCdeB16b64c2b) X(gIhwO16o64i4o, aCdeB16b64c4b) X(OdhwI16i32o2i, AcdeB16b32a2b) \
  X(OdhwI16i32o4i, AcdeB16b32a4b) X(OdhwI16i48o2i, AcdeB16b48a2b) X(OdhwI16i48o4i, AcdeB16b48a4b) \
  X(OdhwI16i64o2i, AcdeB16b64a2b) X(OdhwI16i64o4i, AcdeB16b64a4b) X(IdhwO16o32i2o, BcdeA16a32b2a) \
  X(IdhwO16o32i4o, BcdeA16a32b4a) X(IdhwO16o48i2o, BcdeA16a48b2a) X(IdhwO16o48i4o, BcdeA16a48b4a) \
  X(IdhwO16o64i2o, BcdeA16a64b2a) X(IdhwO16o64i4o, BcdeA16a64b4a) \
  X(gOdhwI16i32o2i, aBdefC16c32b2c) X(gOdhwI16i32o4i, aBdefC16c32b4c) \
  X(gOdhwI16i48o2i, aBdefC16c48b2c) X(gOdhwI16i48o4i, aBdefC16c48b4c) \
  X(gOdhwI16i64o2i, aBdefC16c64b2c) X(gOdhwI16i64o4i, aBdefC16c64b4c) \
  X(gIdhwO16o32i2o, aCdefB16b32c2b) X(gIdhwO16o32i4o, aCdefB16b32c4b) \
  X(gIdhwO16o48i2o, aCdefB16b48c2b) X(gIdhwO16o48i4o, aCdefB16b48c4b) \
  X(gIdhwO16o64i2o, aCdefB16b64c2b) X(gIdhwO16o64i4o, aCdefB16b64c4b) X(hwioG16g, decbA16a) \
  X(hwioG8g, decbA8a) X(hwioG4g, decbA4a) X(dhwioG16g, defcbA16a) X(dhwioG8g, defcbA8a) \
  X(dhwioG4g, defcbA4a) X(NCdhw40n16c, ABcde40a16b) X(NCw40n16c, ABc40a16b) \
  X(NChw40n16c, ABcd40a16b) X(NCw40n32c, ABc40a32b) X(NChw40n32c, ABcd40a32b) \
  X(NCdhw40n32c, ABcde40a32b) X(OIdhw4o8i8o2i, ABcde4a8b8a2b) X(OIhw4o8i8o2i, ABcd4a8b8a2b) \
  X(OIw4o8i8o2i, ABc4a8b8a2b) X(gOIdhw4o8i8o2i, aBCdef4b8c8b2c) X(gOIhw4o8i8o2i, aBCde4b8c8b2c) \
  X(gOIw4o8i8o2i, aBCd4b8c8b2c) X(IOdhw4i8o8i2o, BAcde4b8a8b2a) X(IOhw4i8o8i2o, BAcd4b8a8b2a) \
  X(IOw4i8o8i2o, BAc4b8a8b2a) X(gIOdhw4i8o8i2o, aCBdef4c8b8c2b) X(gIOhw4i8o8i2o, aCBde4c8b8c2b) \
  X(gIOw4i8o8i2o, aCBd4c8b8c2b) X(NCw2c32n8c, ABc2b32a8b) X(NChw2c32n8c, ABcd2b32a8b) \
  X(NCdhw2c32n8c, ABcde2b32a8b) X(OIw2i8o16i4o, ABc2b8a16b4a) X(OIhw2i8o16i4o, ABcd2b8a16b4a) \
  X(OIdhw2i8o16i4o, ABcde2b8a16b4a) X(OIw2o8i16o4i, ABc2a8b16a4b) X(OIw2o8i16o2i, ABc2a8b16a2b) \
  X(IOw2i8o16i4o, BAc2b8a16b4a) X(IOw2i8o16i2o, BAc2b8a16b2a) X(OIhw2o8i16o4i, ABcd2a8b16a4b) \
  X(OIhw2o8i16o2i, ABcd2a8b16a2b) X(IOhw2i8o16i4o, BAcd2b8a16b4a) X(IOhw2i8o16i2o, BAcd2b8a16b2a) \
  X(OIdhw2o8i16o4i, ABcde2a8b16a4b) X(OIdhw2o8i16o2i, ABcde2a8b16a2b) \
  X(IOdhw2i8o16i4o, BAcde2b8a16b4a) X(IOdhw2i8o16i2o, BAcde2b8a16b2a) \
  X(gOIw2o8i16o2i, aBCd2b8c16b2c) X(gIOw2i8o16i2o, aCBd2c8b16c2b) \
  X(gIOhw2i8o16i2o, aBCde2c8b16c2b) X(gIOdhw2i8o16i2o, aBCdef2c8b16c2b) \
  X(gOIhw2o8i16o2i, aBCde2b8c16b2c) X(gOIdhw2o8i16o2i, aBCdef2b8c16b2c) \
  X(gOIw2o8i16o4i, aBCd2b8c16b4c) X(gOIhw2o8i16o4i, aBCde2b8c16b4c)
// clang-format on
