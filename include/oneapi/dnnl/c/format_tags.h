// Every distinct layout that has a tag, as X(name). The order fixes the values: only append.
//
// A name spells its layout. `a` is axis 0, `b` axis 1 and so on, listed from outermost to
// innermost. A capital marks an axis that is also cut into blocks, and the blocks follow as
// size and axis, again outermost first: `aBcd16b` keeps runs of 16 along axis 1 together.
#pragma once

// clang-format off
#define TILEDNN_FORMAT_TAGS(X) \
  X(a) X(ab) X(abc) X(abcd) X(abcde) X(abcdef) X(abcdefg) X(abcdefgh) X(abcdefghi) X(abcdefghij) \
  X(abcdefghijk) X(abcdefghijkl) X(ba) X(acb) X(bac) X(bca) X(cab) X(cba) X(abdc) X(acbd) X(acdb) \
  X(adbc) X(adcb) X(bacd) X(bcda) X(cdab) X(cdba) X(dcab) X(abced) X(abdec) X(acbde) X(acdeb) \
  X(adecb) X(bacde) X(bcdea) X(cdeab) X(cdeba) X(decab) X(abcdfe) X(abdefc) X(abdfce) X(acbdef) \
  X(adefcb) X(defcab) X(abcdegf) X(abcdefhg) X(abcdefgih) X(abcdefghji) X(abcdefghikj) \
  X(abcdefghijlk) X(Abc16a) X(ABc16a16b) X(ABc32a32b) X(ABc4a4b) X(aBc16b) X(ABc16b16a) X(Abc4a) \
  X(aBc32b) X(aBc4b) X(ABc4b16a4b) X(ABc2b8a4b) X(ABc16b16a4b) X(ABc16b16a2b) X(ABc4b4a) \
  X(ABc8a16b2a) X(ABc8a8b) X(ABc8a4b) X(aBc8b) X(ABc8b16a2b) X(BAc8a16b2a) X(ABc8b8a) X(Abcd16a) \
  X(Abcd8a) X(ABcd16a16b) X(Abcd32a) X(ABcd32a32b) X(aBcd16b) X(ABcd16b16a) X(aBCd16b16c) \
  X(aBCd16c16b) X(Abcd4a) X(aBcd32b) X(aBcd4b) X(ABcd4b16a4b) X(ABcd16b16a4b) X(ABcd16b16a2b) \
  X(ABcd4b4a) X(ABcd4a4b) X(aBCd2c4b2c) X(aBCd4b8c2b) X(aBCd4c16b4c) X(aBCd2c8b4c) \
  X(aBCd16c16b4c) X(aBCd16c16b2c) X(aBCd4c4b) X(aBCd4b4c) X(ABcd8a16b2a) X(ABcd2b8a4b) \
  X(ABcd8a8b) X(ABcd8a4b) X(aBcd8b) X(aBCd4c8b2c) X(ABcd8b16a2b) X(aBCd8b16c2b) X(BAcd8a16b2a) \
  X(ABcd8b8a) X(aBCd8b8c) X(aBCd8b4c) X(aBCd8c16b2c) X(ABcde8a16b2a) X(aCBd8b16c2b) X(aBCd8c8b) \
  X(Abcde16a) X(Abcde32a) X(ABcde16a16b) X(BAcde8a16b2a) X(aBCd2b4c2b) X(ABcde4b16a4b) \
  X(ABcde2b8a4b) X(aBcde16b) X(ABcde16b16a) X(aBCde16b16c) X(aBCde16c16b) X(aBCde2c8b4c) \
  X(Abcde4a) X(aBcde32b) X(aBcde4b) X(ABcde4b4a) X(ABcde4a4b) X(aBCde4b4c) X(aBCde2c4b2c) \
  X(aBCde4b8c2b) X(aBCde4c16b4c) X(aBCde16c16b4c) X(aBCde16c16b2c) X(aBCde4c4b) X(Abcde8a) \
  X(ABcde8a8b) X(ABcde8a4b) X(BAcde16b16a) X(aBcde8b) X(ABcde8b16a2b) X(aBCde8b16c2b) \
  X(aBCde4c8b2c) X(aCBde8b16c2b) X(ABcde8b8a) X(ABcde32a32b) X(aBCde8b8c) X(aBCde8b4c) \
  X(ABc4a8b8a4b) X(ABcd4a8b8a4b) X(ABcde4a8b8a4b) X(BAc4b8a8b4a) X(BAcd4b8a8b4a) X(BAcde4b8a8b4a) \
  X(ABcd2a8b8a2b) X(aBCd4b8c8b4c) X(aBCde4b8c8b4c) X(aBCde2b8c8b2c) X(aBCde8c16b2c) X(aBCde8c8b) \
  X(aBCde2b4c2b) X(aBcdef16b) X(aBCdef16b16c) X(aBCdef16c16b) X(aBCdef4c16b4c) X(aBCdef2c8b4c) \
  X(aBCdef4c8b2c) X(aBCdef2b4c2b) X(aBcdef4b) X(aBCdef4c4b) X(aBCdef4b4c) X(aBCdef2c4b2c) \
  X(aBCdef4b8c2b) X(aBCdef8b8c) X(aBCdef8b4c) X(aBCdef8c16b2c) X(aBCdef4b8c8b4c) X(aBCdef8b16c2b) \
  X(aCBdef8b16c2b) X(aBCdef8c8b) X(aBdc16b) X(aBdC16b2c) X(aBdC16b4c) X(aBdc4b) X(aBdc8b) \
  X(aBdec16b) X(aBdeC16b2c) X(aBdeC16b4c) X(aBdec32b) X(aBdec4b) X(aBdec8b) X(aBdefc16b) \
  X(aBdefC16b2c) X(aCBdef16c16b) X(aBdefc4b) X(aBdefc8b) X(Abcdef16a) X(Abcdef32a) X(aBedc16b) \
  X(Acb16a) X(AcB16a2b) X(AcB16a4b) X(Acb4a) X(Acb8a) X(aCBd16b16c) X(aCBd16c16b) X(aCBde16b16c) \
  X(aCBde16c16b) X(Acdb16a) X(AcdB16a2b) X(AcdB16a4b) X(Acdb32a) X(Acdb4a) X(Acdb8a) X(Acdeb16a) \
  X(AcdeB16a2b) X(Acdeb4a) X(Acdeb8a) X(Adcb16a) X(BAc16a16b) X(BAc16b16a) X(BAcd16a16b) \
  X(BAcd16b16a) X(aCBd4c8b8c4b) X(aCBde4c8b8c4b) X(aCBdef4c8b8c4b) X(BAcde16a16b) X(aCBdef16b16c) \
  X(ABc16b32a) X(ABc16b64a) X(ABc4b32a4b) X(ABc4b64a4b) X(ABc8b32a2b) X(ABc8b64a2b) X(AB16b16a) \
  X(AB16b32a) X(AB16b64a) X(AB8b16a2b) X(AB8b32a2b) X(AB8b64a2b) X(AB4b16a4b) X(AB4b32a4b) \
  X(AB4b64a4b) X(AB16b16a4b) X(ABcd16b32a) X(ABcd16b64a) X(ABcd4b32a4b) X(ABcd4b64a4b) \
  X(ABcd8b32a2b) X(ABcd8b64a2b) X(ABcde4b32a4b) X(ABcde4b64a4b) X(ABcde16b16a4b) X(ABcde16b16a2b) \
  X(ABcde16b32a) X(ABcde16b64a) X(ABcde8b32a2b) X(ABcde8b64a2b) X(aBCdef16c16b4c) \
  X(aBCdef16c16b2c) X(AB32a32b8a4b) X(AB8a4b) X(AB32a32b8a2b) X(AB8a2b) X(abDc32d) X(abDC32d4c) \
  X(abdEc32e) X(abdEC32e2c) X(abdEC32e4c) X(aBdefC16b4c) X(AcdeB16a4b) X(ABcd16a16b2a) \
  X(ABc16a16b2a) X(aBCd16b16c2b) X(aBCde16b16c2b) X(Acb32a) X(AcB32a2b) X(AcB32a4b) X(Acb48a) \
  X(AcB48a2b) X(AcB48a4b) X(Acb64a) X(AcB64a2b) X(AcB64a4b) X(cBa2b) X(cBa4b) X(aBdc32b) \
  X(aBdC32b2c) X(aBdC32b4c) X(aBdc48b) X(aBdC48b2c) X(aBdC48b4c) X(aBdc64b) X(aBdC64b2c) \
  X(aBdC64b4c) X(adCb2c) X(adCb4c) X(AcdB32a2b) X(AcdB32a4b) X(Acdb48a) X(AcdB48a2b) X(AcdB48a4b) \
  X(Acdb64a) X(AcdB64a2b) X(AcdB64a4b) X(cdBa2b) X(cdBa4b) X(aBdeC32b2c) X(aBdeC32b4c) \
  X(aBdec48b) X(aBdeC48b2c) X(aBdeC48b4c) X(aBdec64b) X(aBdeC64b2c) X(aBdeC64b4c) X(adeCb2c) \
  X(adeCb4c) X(Acdeb32a) X(AcdeB32a2b) X(AcdeB32a4b) X(Acdeb48a) X(AcdeB48a2b) X(AcdeB48a4b) \
  X(Acdeb64a) X(AcdeB64a2b) X(AcdeB64a4b) X(cdeBa2b) X(cdeBa4b) X(aBdefc32b) X(aBdefC32b2c) \
  X(aBdefC32b4c) X(aBdefc48b) X(aBdefC48b2c) X(aBdefC48b4c) X(aBdefc64b) X(aBdefC64b2c) \
  X(aBdefC64b4c) X(adefCb2c) X(adefCb4c) X(AB16b32a4b) X(AB16b48a4b) X(AB16b64a4b) X(AB16b16a2b) \
  X(AB16b32a2b) X(AB16b48a2b) X(AB16b64a2b) X(ABc16b32a4b) X(ABc16b48a4b) X(ABc16b64a4b) \
  X(ABc16b32a2b) X(ABc16b48a2b) X(ABc16b64a2b) X(ABcd16b32a4b) X(ABcd16b48a4b) X(ABcd16b64a4b) \
  X(ABcd16b32a2b) X(ABcd16b48a2b) X(ABcd16b64a2b) X(ABcde16b32a4b) X(ABcde16b48a4b) \
  X(ABcde16b64a4b) X(ABcde16b32a2b) X(ABcde16b48a2b) X(ABcde16b64a2b) X(ABc32a16b) X(ABcd32a16b) \
  X(ABcde32a16b) X(AB48a16b) X(AB48a32b) X(ABc40a16b) X(ABc40a32b) X(aBC48b16c) X(aBC48b32c) \
  X(ABcd40a16b) X(ABcd40a32b) X(abCd32c) X(abdCe32c) X(abdCE32c2e) X(BA16a16b2a) X(BA16a32b2a) \
  X(BA16a48b2a) X(BA16a64b2a) X(BA16a16b4a) X(BA16a32b4a) X(BA16a48b4a) X(BA16a64b4a) X(ABcd8a2b) \
  X(aBdeC16c16b2c) X(aBdeC16c16b4c) X(aBdefC16c16b2c) X(AcB16b16a2b) X(AcB16b16a4b) \
  X(AcdB16b16a2b) X(AcdB16b16a4b) X(AcdeB16b16a2b) X(aBdefC16c16b4c) X(AcdeB16b16a4b) \
  X(AcB16b32a2b) X(AcB16b32a4b) X(AcB16b48a2b) X(AcB16b48a4b) X(AcB16b64a2b) X(AcB16b64a4b) \
  X(aBdC16c16b2c) X(aBdC16c16b4c) X(aBdC16c32b2c) X(aBdC16c32b4c) X(aBdC16c48b2c) X(aBdC16c48b4c) \
  X(aBdC16c64b2c) X(aBdC16c64b4c) X(AcdB16b32a2b) X(AcdB16b32a4b) X(AcdB16b48a2b) X(AcdB16b48a4b) \
  X(AcdB16b64a2b) X(AcdB16b64a4b) X(aBdeC16c32b2c) X(aBdeC16c32b4c) X(aBdeC16c48b2c) \
  X(aBdeC16c48b4c) X(aBdeC16c64b2c) X(aBdeC16c64b4c) X(AcdeB16b32a2b) X(AcdeB16b32a4b) \
  X(AcdeB16b48a2b) X(AcdeB16b48a4b) X(AcdeB16b64a2b) X(AcdeB16b64a4b) X(aBdefC16c32b2c) \
  X(aBdefC16c32b4c) X(aBdefC16c48b2c) X(aBdefC16c48b4c) X(aBdefC16c64b2c) X(aBdefC16c64b4c) \
  X(decbA16a) X(ABc4a2b) X(ABc8a2b) X(aBCd8b2c) X(ABcde4a2b) X(ABcde8a2b) X(ABcde40a16b) \
  X(ABcde40a32b) X(aBCde8b2c) X(ABcde4a8b8a2b) X(ABcd4a8b8a2b) X(ABc4a8b8a2b) X(aBCdef4b8c8b2c) \
  X(aBCde4b8c8b2c) X(aBCd4b8c8b2c) X(BAcde4b8a8b2a) X(BAcd4b8a8b2a) X(BAc4b8a8b2a) \
  X(aCBdef4c8b8c2b) X(aCBde4c8b8c2b) X(aCBd4c8b8c2b) X(aBCdef8b2c) X(AB32a16b) X(AB32a32b) \
  X(BA4b8a8b2a) X(BA4b8a8b4a) X(aBC32b16c) X(aBC32b32c) X(aCB4c8b8c2b) X(aCB4c8b8c4b) X(ABcd4a2b) \
  X(ABc2b8a16b4a) X(ABcd2b8a16b4a) X(ABcde2b8a16b4a) X(ABc2a8b16a4b) X(ABc2a8b16a2b) \
  X(ABc2b32a8b) X(ABcd2a8b16a4b) X(ABcd2a8b16a2b) X(aCBd2c8b16c2b) X(ABcd2b32a8b) \
  X(aBCd2c8b16c2b) X(ABcde2a8b16a4b) X(ABcde2a8b16a2b) X(aCBde2c8b16c2b) X(ABcde2b32a8b) \
  X(aBC2b8c16b2c) X(aBCd2b8c16b2c) X(aBCde2b8c16b2c) X(aBCdef2b8c16b2c) X(BAcde2b8a16b4a) \
  X(BAcd2b8a16b4a) X(BAc2b8a16b4a) X(BAcde2b8a16b2a) X(BAcd2b8a16b2a) X(BAc2b8a16b2a) \
  X(aBCde2c8b16c2b) X(aBCdef2c8b16c2b) X(aCBdef2c8b16c2b) X(aBCd2b8c16b4c) X(aBCde2b8c16b4c) \
  X(BA4b8a16b2a) X(BA4b8a16b4a) X(aCB4c8b16c2b) X(aCB4c8b16c4b) X(BA16a16b) X(BA16a32b) \
  X(BA16a48b) X(BA16a64b) X(aCB16c2b) X(aCB16c4b) X(BA16b2a) X(BA16b4a) X(aBC16b16c) X(aBC16b32c) \
  X(AB16a16b) X(AB16a32b) X(ABcde16a16b2a) X(aBCdef16b16c2b) X(Acedb16a) X(aBdfec16b) \
  X(abdEC64e2c) X(abdEC64e4c) X(aCB16b16c) X(aCB16b32c) X(aCB16b48c) X(aCB16b64c) X(aCB16b16c2b) \
  X(aCB16b32c2b) X(aCB16b48c2b) X(aCB16b64c2b) X(aCB16b16c4b) X(aCB16b32c4b) X(aCB16b48c4b) \
  X(aCB16b64c4b) X(abCd4c) X(abCde4c) X(abCdef4c) X(abCde32c) X(abCdef32c) X(ABcd16a32b) \
  X(decbA8a) X(aCdefB16b32c2b) X(aCdefB16b32c4b) X(aCdefB16b48c2b) X(aCdefB16b48c4b) \
  X(aCdefB16b64c2b) X(aCdefB16b64c4b) X(BcdeA16a32b2a) X(BcdeA16a32b4a) X(BcdeA16a48b2a) \
  X(BcdeA16a48b4a) X(BcdeA16a64b2a) X(BcdeA16a64b4a) X(aCdefb32c) X(aCdefB32c2b) X(aCdefB32c4b) \
  X(aCdefb48c) X(aCdefB48c2b) X(aCdefB48c4b) X(aCdefb64c) X(aCdefB64c2b) X(aCdefB64c4b) \
  X(Bcdea32b) X(BcdeA32b2a) X(BcdeA32b4a) X(Bcdea48b) X(BcdeA48b2a) X(BcdeA48b4a) X(Bcdea64b) \
  X(BcdeA64b2a) X(BcdeA64b4a) X(Bca32b) X(BcA32b2a) X(BcA32b4a) X(Bca48b) X(BcA48b2a) X(BcA48b4a) \
  X(Bca64b) X(BcA64b2a) X(BcA64b4a) X(aCdb32c) X(aCdB32c2b) X(aCdB32c4b) X(aCdb48c) X(aCdB48c2b) \
  X(aCdB48c4b) X(aCdb64c) X(aCdB64c2b) X(aCdB64c4b) X(BcA16a16b2a) X(BcA16a16b4a) X(BcdA16a16b2a) \
  X(BcdA16a16b4a) X(BcdeA16a16b2a) X(BcdeA16a16b4a) X(aCdB16b16c2b) X(aCdB16b16c4b) \
  X(aCdeB16b16c2b) X(aCdeB16b16c4b) X(aCdefB16b16c2b) X(aCdefB16b16c4b) X(BcA16a32b2a) \
  X(BcA16a32b4a) X(BcA16a48b2a) X(BcA16a48b4a) X(BcA16a64b2a) X(BcA16a64b4a) X(aCdB16b32c2b) \
  X(aCdB16b32c4b) X(aCdB16b48c2b) X(aCdB16b48c4b) X(aCdB16b64c2b) X(aCdB16b64c4b) X(BcdA16a32b2a) \
  X(BcdA16a32b4a) X(BcdA16a48b2a) X(BcdA16a48b4a) X(BcdA16a64b2a) X(BcdA16a64b4a) \
  X(aCdeB16b32c2b) X(aCdeB16b32c4b) X(aCdeB16b48c2b) X(aCdeB16b48c4b) X(aCdeB16b64c2b) \
  X(aCdeB16b64c4b) X(Bca16b) X(BcA16b2a) X(BcA16b4a) X(Bcda16b) X(BcdA16b2a) X(BcdA16b4a) \
  X(Bcdea16b) X(BcdeA16b2a) X(BcdeA16b4a) X(aCdb16c) X(aCdB16c2b) X(aCdB16c4b) X(aCdeb16c) \
  X(aCdeB16c2b) X(aCdeB16c4b) X(aCdefb16c) X(aCdefB16c2b) X(aCdefB16c4b) X(Bcda32b) X(BcdA32b2a) \
  X(BcdA32b4a) X(Bcda48b) X(BcdA48b2a) X(BcdA48b4a) X(Bcda64b) X(BcdA64b2a) X(BcdA64b4a) \
  X(aCdeb32c) X(aCdeB32c2b) X(aCdeB32c4b) X(aCdeb48c) X(aCdeB48c2b) X(aCdeB48c4b) X(aCdeb64c) \
  X(aCdeB64c2b) X(aCdeB64c4b) X(Acb24a) X(Acdb24a) X(Acdeb24a) X(aBdc24b) X(aBdec24b) \
  X(aBdefc24b) X(abDc16d) X(abdEc16e) X(abdCe16c) X(AcB24a2b) X(AcdB24a2b) X(AcdeB24a2b) \
  X(aBdC24b2c) X(aBdeC24b2c) X(aBdefC24b2c) X(AcB8a2b) X(AcdB8a2b) X(AcdeB8a2b) X(aBdC8b2c) \
  X(aBdeC8b2c) X(aBdefC8b2c) X(AB8b32a) X(ABc8b32a) X(ABcd8b32a) X(ABcde8b32a) X(AB8b24a) \
  X(ABc8b24a) X(ABcd8b24a) X(ABcde8b24a) X(AB8b16a) X(ABc8b16a) X(ABcd8b16a) X(ABcde8b16a) \
  X(AB8b8a) X(AB4b8a4b) X(AB4b24a4b) X(ABc4b8a4b) X(ABc4b24a4b) X(ABcd4b8a4b) X(ABcd4b24a4b) \
  X(ABcde4b8a4b) X(ABcde4b24a4b) X(AB8b24a2b) X(ABc8b24a2b) X(ABcd8b24a2b) X(ABcde8b24a2b) \
  X(AB8b8a2b) X(ABc8b8a2b) X(ABcd8b8a2b) X(ABcde8b8a2b) X(AcB24a4b) X(AcdB24a4b) X(AcdeB24a4b) \
  X(aBdC24b4c) X(aBdeC24b4c) X(aBdefC24b4c) X(AcB8a4b) X(AcdB8a4b) X(AcdeB8a4b) X(aBdC8b4c) \
  X(aBdeC8b4c) X(aBdefC8b4c) X(Bca8b) X(BcA8b2a) X(Bcda8b) X(BcdA8b2a) X(Bcdea8b) X(BcdeA8b2a) \
  X(aCdb8c) X(aCdB8c2b) X(aCdeb8c) X(aCdeB8c2b) X(aCdefb8c) X(aCdefB8c2b) X(Bca24b) X(BcA24b2a) \
  X(Bcda24b) X(BcdA24b2a) X(Bcdea24b) X(BcdeA24b2a) X(aCdb24c) X(aCdB24c2b) X(aCdeb24c) \
  X(aCdeB24c2b) X(aCdefb24c) X(aCdefB24c2b) X(BcA8b4a) X(BcdA8b4a) X(BcdeA8b4a) X(aCdB8c4b) \
  X(aCdeB8c4b) X(aCdefB8c4b) X(BcA24b4a) X(BcdA24b4a) X(BcdeA24b4a) X(aCdB24c4b) X(aCdeB24c4b) \
  X(aCdefB24c4b) X(AB16b48a) X(ABc16b48a) X(ABcd16b48a) X(ABcde16b48a) X(ABc16a4b) X(ABcd16a4b) \
  X(ABcde16a4b) X(defcbA16a) X(defcbA8a) X(AcB16b64a) X(AcdB16b64a) X(AcdeB16b64a) X(AcB16b48a) \
  X(AcdB16b48a) X(AcdeB16b48a) X(AcB16b32a) X(AcdB16b32a) X(AcdeB16b32a) X(AcB16b16a) \
  X(AcdB16b16a) X(AcdeB16b16a) X(AcB8b32a) X(AcdB8b32a) X(AcdeB8b32a) X(AcB8b24a) X(AcdB8b24a) \
  X(AcdeB8b24a) X(AcB8b16a) X(AcdB8b16a) X(AcdeB8b16a) X(AcB8b8a) X(AcdB8b8a) X(AcdeB8b8a) \
  X(AcB8b64a2b) X(AcdB8b64a2b) X(AcdeB8b64a2b) X(AcB8b32a2b) X(AcdB8b32a2b) X(AcdeB8b32a2b) \
  X(AcB8b24a2b) X(AcdB8b24a2b) X(AcdeB8b24a2b) X(AcB8b16a2b) X(AcdB8b16a2b) X(AcdeB8b16a2b) \
  X(AcB8b8a2b) X(AcdB8b8a2b) X(AcdeB8b8a2b) X(AcB4b64a4b) X(AcdB4b64a4b) X(AcdeB4b64a4b) \
  X(AcB4b32a4b) X(AcdB4b32a4b) X(AcdeB4b32a4b) X(AcB4b24a4b) X(AcdB4b24a4b) X(AcdeB4b24a4b) \
  X(AcB4b16a4b) X(AcdB4b16a4b) X(AcdeB4b16a4b) X(AcB4b8a4b) X(AcdB4b8a4b) X(AcdeB4b8a4b) X(Ab4a) \
  X(Ab8a) X(BA4b4a) X(BA8b4a) X(BA2a24b) X(aCB2b24c) X(BA2a8b) X(aCB2b8c) X(BA8a24b) X(aCB8b24c) \
  X(BA8a16b) X(aCB8b16c) X(BA8a8b) X(aCB8b8c) X(bcad) X(cabd) X(dabc) X(Ab32a) X(aCBd8b8c) \
  X(aCBde8b8c) X(BAc8a8b) X(BAcd8a8b) X(BAcde8a8b) X(aCBdef8b8c) X(abdEC16e4c) X(abDC16d4c) \
  X(BA24b8a) X(aCB24c8b) X(abDC24d8c) X(decbA4a) X(defcbA4a) X(abDC8d8c) X(abDC16d8c) X(aCB8c8b) \
  X(aCB16c8b) X(BA8b8a) X(BA16b8a) X(AB2a4b) X(aCBd4b4c) X(aCBde4b4c) X(aCBdef4b4c) X(BAc4a4b) \
  X(BAcd4a4b) X(BAcde4a4b) X(BA12b8a) X(aCB12c8b) X(abDC12d8c) X(BA4b8a) X(aCB4c8b) X(abDC4d8c) \
  X(Abc8a) X(Abc32a) X(aBcdef8b) X(aBcdef32b)
// clang-format on
