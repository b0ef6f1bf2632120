# Who computes what. The assembler shares out a tile's blocks and writes an order for each core;
# the mover brings the orders in with the tile.
#
# The last tile along an axis may be short, so there are up to eight shapes of tile. Bits 0, 1
# and 2 of a shape's number say that it is last in x, y and z.

.equ TILES_X, (SIZE_X + TILE_X - 1) / TILE_X
.equ TILES_Y, (SIZE_Y + TILE_Y - 1) / TILE_Y
.equ TILES_Z, (SIZE_Z + TILE_Z - 1) / TILE_Z
.equ TILES, TILES_X * TILES_Y * TILES_Z
.equ LAST_X, SIZE_X - (TILES_X - 1) * TILE_X
.equ LAST_Y, SIZE_Y - (TILES_Y - 1) * TILE_Y
.equ LAST_Z, SIZE_Z - (TILES_Z - 1) * TILE_Z

# A last tile is fetched and computed in whole blocks. The cells too many are not stored.
.equ WHOLE_LAST_X, (LAST_X + BLOCK_X - 1) / BLOCK_X * BLOCK_X
.equ WHOLE_LAST_Y, (LAST_Y + BLOCK_Y - 1) / BLOCK_Y * BLOCK_Y

# An order. A row is a row of blocks.
.equ BLOCKS,      0             # how many to compute: 0 to sit this round out, -1 to stop
.equ FIRST_BLOCK, 4             # bytes from the tile's first block
.equ LEFT_IN_ROW, 8             # blocks from there to the end of its row
.equ ROWS_LEFT,   12            # rows from there to the end of its plane
.equ ROW_BLOCKS,  16
.equ PLANE_ROWS,  20
.equ ROW_SKIP,    24            # bytes from the end of a row to the next row
.equ PLANE_SKIP,  28            # and from beyond a plane's last row to the next plane
.equ ORDER_BYTES, 32
.equ ORDERS_BYTES, CORES * ORDER_BYTES

# The orders for a tile of `planes` planes, of `rows` rows, of `across` blocks.
.macro share_out across, rows, planes
  .set .Lcore, 0
  .rept CORES
    .set .Lfirst, \across * \rows * \planes * .Lcore / CORES
    .set .Lcore, .Lcore + 1
    .set .Lx, .Lfirst % \across
    .set .Ly, .Lfirst / \across % \rows
    .set .Lz, .Lfirst / \across / \rows
    .word \across * \rows * \planes * .Lcore / CORES - .Lfirst
    .word .Lz * PLANE + .Ly * BLOCK_Y * ROW + .Lx * BLOCK_X * 8
    .word \across - .Lx, \rows - .Ly, \across, \rows
    .word BLOCK_Y * ROW - \across * BLOCK_X * 8, PLANE - \rows * BLOCK_Y * ROW
  .endr
.endm

.macro order_tables
orders:
  .irp planes, TILE_Z, LAST_Z
    .irp height, TILE_Y, WHOLE_LAST_Y
      .irp width, TILE_X, WHOLE_LAST_X
        share_out (\width/BLOCK_X), (\height/BLOCK_Y), \planes
      .endr
    .endr
  .endr
orders_to_rest:
    .fill   ORDERS_BYTES / 4, 4, 0
orders_to_stop:
    .fill   ORDERS_BYTES / 4, 4, -1
.endm
