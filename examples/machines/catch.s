; Catch: move the bucket with Q and E. The third drop that it misses ends the game, and any key starts another.
; v3 bucket, v4 and v5 drop, v6 score, v7 lives, v8 the bucket's row.

start:  cls
        ld v3, 28
        ld v6, 0
        ld v7, 3
        ld v8, 29
        call flip_bucket

drop:   call flip_score
        rnd v4, 31
        rnd v0, 15
        add v4, v0
        add v4, 8
        ld v5, 6
        call flip_drop

fall:   ld v0, 3
        ld dt, v0
        call steer
        call flip_drop
        add v5, 1
        call flip_drop
        se vf, 0
        jp caught
        sne v5, 31
        jp missed
wait:   ld v0, dt
        se v0, 0
        jp wait
        jp fall

caught: ld v0, 3
        call finish_drop
        add v6, 1
        jp drop

missed: ld v0, 20
        call finish_drop
        add v7, 255
        se v7, 0
        jp drop
        call flip_score
        ld v0, k
        jp start

finish_drop:                    ; with a beep of v0 frames
        ld st, v0
        call flip_drop
        jp flip_score

steer:  ld v1, v3
        ld v0, 4
        sknp v0
        add v1, 254
        ld v0, 6
        sknp v0
        add v1, 2
        ld v0, 56               ; it stays if it would pass either edge
        sub v0, v1
        se v1, v3
        sne vf, 0
        ret
        call flip_bucket
        ld v3, v1
flip_bucket:
        ld i, bucket
        drw v3, v8, 3
        ret

flip_drop:
        ld i, water
        drw v4, v5, 2
        ret

flip_score:                     ; two digits on the left, and the lives on the right
        ld i, digits
        ld b, v6
        ld v2, [i]
        ld v0, 0
        ld f, v1
        drw v0, v0, 5
        ld v1, 5
        ld f, v2
        drw v1, v0, 5
        ld v1, 60
        ld f, v7
        drw v1, v0, 5
        ret

bucket: db 0x81, 0x81, 0xFF
water:  db 0xC0, 0xC0
digits: db 0, 0, 0
