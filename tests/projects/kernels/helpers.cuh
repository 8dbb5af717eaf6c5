#pragma once

__device__ inline int twice(int v) {
    int doubled = v * 2;
    return doubled;  // header
}
